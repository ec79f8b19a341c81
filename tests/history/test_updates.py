"""An update gives what all the events at once would, from any thread."""

import copy
import io
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from rir_plugin import RIR, HybridRIR, Recommender, read_interactions
from rir_plugin.arrays import patched
from rir_plugin.data import id_map
from support.logs import log, pairs, reloaded
from support.models import MODELS
from support.paths import SAVED
from support.shop import shop_log


def fitted(source, **options):
    return Recommender(RIR(4, random_state=0)).fit(source, False, **options)


@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.sampled_from("xyz"), *[st.integers(-2, 4)] * 2),
        max_size=12,
    ),
    st.lists(st.integers(0, 12), min_size=2, max_size=2).map(sorted),
    st.sampled_from(["rating", "quantity"]),
    st.sampled_from([None, 3]),
)
def test_events_in_parts_merge_as_all_at_once(rows, cuts, column, min_value):
    whole = pd.DataFrame([("d", "x", 5, 0), *rows], columns=["user", "item", column, "time"])
    first, second = (cut + 1 for cut in cuts)
    recommender = fitted(whole[:first], min_value=min_value)
    for part in (whole[first:second], whole[second:]):
        recommender = reloaded(recommender).update(part, once=False)
    assert pairs(recommender.interactions) == pairs(read_interactions(whole, min_value=min_value))
    offered = recommender.recommend(list("abcd"), 3, unknown="popular")
    assert offered.merge(whole, on=["user", "item"]).empty


@pytest.mark.parametrize("name", MODELS)
def test_a_low_rating_is_seen_though_it_does_not_train(plays, name):
    ratings = plays.rename(columns={"plays": "rating"})
    recommender = reloaded(Recommender(MODELS[name]()).fit(ratings, False, min_value=10))
    assert recommender.interactions.matrix.data.min() == 10
    assert pd.concat(recommender.recommend_all(90)).merge(plays, on=["user", "item"]).empty


def test_updates_from_many_threads_lose_nothing_and_readers_see_whole_states(plays):
    recommender = fitted(plays)

    def work(number):
        recommender.update(log(f"new{number},i1 new{number},fresh{number}"))
        found = recommender.recommend([f"new{number}", "007"], 200)
        assert np.isfinite(found["score"]).all()
        assert f"fresh{number}" not in set(found["item"][found["user"] != "007"])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(60)))
    assert recommender.interactions.matrix.shape == (180, 150)
    assert recommender.interactions.matrix.nnz == len(plays) + 120


def test_partial_fits_of_a_model_from_many_threads_lose_nothing(clustered):
    model = RIR(4, random_state=0)
    model.fit(clustered, False)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: model.partial_fit_users([120 + n], clustered[n]), range(100)))
    assert np.allclose(model.user_factors[120:], model.user_factors[:100], atol=1e-3)


def test_an_update_reads_as_the_fit_did(tmp_path):
    header = "who;product_id;style;n\n"
    (tmp_path / "a.csv").write_bytes(f"{header}Zoë;1; x;1.200\nbo;2;y;1\n".encode("latin-1"))
    (tmp_path / "b.csv").write_bytes(f"{header}Zoë;3; y ;2.000\n".encode("latin-1"))
    columns = {"user_column": "who", "item_column": "style", "value_column": 4}
    first = fitted(tmp_path / "a.csv", encoding="latin-1", decimal=",", trim=True, **columns)
    recommender = reloaded(first).update(tmp_path / "b.csv")
    recommender.update(pd.DataFrame({"user": ["bo"], "item": ["x"]}))
    expected = {("Zoë", "x"): 1200, ("Zoë", "y"): 2000, ("bo", "x"): 1, ("bo", "y"): 1}
    assert pairs(recommender.interactions) == expected


def test_a_new_item_is_not_fixed_at_its_first_event(plays):
    events = pd.DataFrame({"user": [f"{n:03}" for n in range(0, 75, 3)], "item": "fresh"})
    at_once = fitted(plays).update(events)
    in_two = reloaded(fitted(plays).update(events[:1])).update(events[1:])
    lists = [pd.concat(r.recommend_all())["item"].eq("fresh").sum() for r in (at_once, in_two)]
    assert lists[0] >= 10 and abs(lists[0] - lists[1]) <= 2


def test_an_empty_update_changes_nothing(plays, tmp_path):
    recommender = fitted(plays)
    before = recommender.embeddings("users")
    (tmp_path / "header.csv").write_text("user,item\n")
    (tmp_path / "empty.csv").touch()
    for nothing in (plays[:0], pd.DataFrame(), *tmp_path.iterdir()):
        assert_frame_equal(recommender.update(nothing).embeddings("users"), before)


def test_a_kept_file_with_every_optional_key_opens_whole():
    """It never changes. ana rated jam 1 at time 20, and tea 5 at time 10; the bar is 3."""
    recommender = Recommender.load(SAVED / "v1-recommender-ratings.npz")
    assert set(recommender.recommend("ana")["item"]) == {"bun", "axe"}
    recommender.update(log("ana,jam,5,15 ana,tea,1,9 ana,bun,2,40", "who item rating time"))
    assert {p: v for p, v in pairs(recommender.interactions).items() if "ana" in p} == {
        ("ana", "tea"): 5
    }


EVENT = st.tuples(
    st.sampled_from(["u1", "u2", "u3", "new", "newer"]),
    st.sampled_from(["001", "002", "050", "fresh", "fresher"]),
    st.integers(-2, 4),
    st.integers(1_700_500_000, 1_700_600_000),
)


@pytest.mark.parametrize("name", ["weighted", "hybrid"])
@given(st.lists(st.lists(EVENT, min_size=1, max_size=3), max_size=6), st.booleans())
def test_patches_give_what_whole_copies_do(monkeypatch, name, days, rated):
    columns = ["user", "item", "rating" if rated else "quantity", "time"]
    first = shop_log(60, 80, 900).drop(columns="event").assign(**{columns[2]: 3})
    start, ends = reloaded(Recommender(MODELS[name](iterations=2)).fit(first, False)), []
    for share in (0, 10):
        for module in (patched, id_map):
            monkeypatch.setattr(module, "MOST_PATCHED", share)
        ends.append(recommender := reloaded(start))
        for day in days:
            recommender.update(pd.DataFrame(day, columns=columns), once=False).recommend_one("u1")
    users = ["u1", "u2", "u9", "new", "newer"]
    for repeats in (False, True):
        whole, quick, loaded = (
            r.recommend(users, 90, include_seen=repeats, fallback=True)
            .set_index(["user", "item"])["score"]
            .to_dict()
            for r in (*ends, reloaded(copy.deepcopy(ends[1])))
        )
        assert quick == pytest.approx(whole, abs=2e-3) and quick == pytest.approx(loaded, abs=1e-5)
    every = pd.concat([first, *(pd.DataFrame(day, columns=columns) for day in days)])
    assert pairs(ends[1].interactions) == pairs(read_interactions(every))


@pytest.mark.parametrize("kind", [RIR, HybridRIR])
def test_an_update_and_the_next_list_allocate_little_of_a_large_model(kind):
    generator = np.random.default_rng(0)
    events = {"user": np.arange(200_000) // 2, "item": generator.integers(500, size=200_000)}
    recommender = Recommender(kind(16, iterations=1)).fit(
        pd.DataFrame(events).assign(time=events["item"] + events["user"]), False
    )
    for day in range(2):  # the first builds the indexes
        tracemalloc.start()
        recommender.update(log(f"5,7 new{day},7 5,fresh{day}")).recommend_one(5)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 600_000  # a float for each pair would be more


@pytest.mark.parametrize("name", MODELS)
def test_forgetting_leaves_no_trace_and_the_others_as_they_were(plays, name):
    ratings = pd.concat([plays, log("hater,i1,1,1", "user item plays time")]).astype(
        {"plays": float, "time": int}
    )
    ratings = ratings.replace({"user": {"007": "private"}}).rename(columns={"plays": "rating"})
    recommender = Recommender(MODELS[name]()).fit(ratings, False, min_value=3)
    before = recommender.embeddings("users").query("user != 'private'").reset_index(drop=True)
    with pytest.warns(UserWarning, match="knows nothing of .'nobody'.$"):
        recommender.forget(["private", "hater", "nobody"]).save(stream := io.BytesIO())
    assert b"private" not in stream.getvalue() and b"hater" not in stream.getvalue()
    assert_frame_equal(reloaded(recommender).embeddings("users"), before)
    assert pairs(recommender.interactions) == pairs(
        read_interactions(ratings.query("user != 'private'"), min_value=3)
    )
    assert pd.concat(recommender.recommend_all(90)).merge(ratings, on=["user", "item"]).empty
    with pytest.raises(ValueError, match="all the users"):
        recommender.forget(recommender.user_ids)
