"""The hybrid with an item table, in a shop where an item's number modulo 3 is its group."""

import functools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from rir_plugin import RIR, HybridRIR, Recommender
from support.logs import log, reloaded
from support.paths import SAVED

GENERATOR, NUMBERS = np.random.default_rng(0), np.arange(153)
_USERS = GENERATOR.integers(300, size=3000)
LOG = pd.DataFrame({"user": _USERS, "item": 3 * GENERATOR.integers(50, size=3000) + _USERS % 3})
COLUMNS = {
    "text": [f"{['green tea', 'plum jam', 'sharp saw'][n % 3]} no. {n}" for n in NUMBERS],
    "category": [f"g{n % 3}" for n in NUMBERS],
    "tags": [[f"t{n % 3}", f"x{n % 5}"] for n in NUMBERS],
    "number": 10.0 ** (NUMBERS % 3),
    "embedding": list(np.eye(5)[NUMBERS % 3] + GENERATOR.normal(size=(153, 5)) / 9),
}
NOISE = pd.DataFrame({"item": NUMBERS, "noise": [f"n{n}" for n in GENERATOR.integers(9, size=153)]})
TABLE = NOISE.assign(**COLUMNS)
NEW = ["150", "151", "152"]


def fitted(table, source=LOG, **settings):
    model = HybridRIR(**{"factors": 4, "random_state": 0} | settings)
    return Recommender(model).fit(source, item_features=table)


@functools.cache
def shop():
    return fitted(TABLE[:150])


def scores(recommender, user=1):
    return recommender.recommend(user, 200).set_index("item")["score"]


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("at_the_fit", [False, True])
def test_each_kind_of_column_places_an_item_with_no_events(kind, at_the_fit):
    table = TABLE[["item", "noise", kind]]
    found = fitted(table) if at_the_fit else reloaded(fitted(table[:150])).add_items(table[150:])
    assert found.model.features[kind] == (kind, pytest.approx(1, abs=0.1))
    best = found.recommend(range(30), 1, allow=NEW)
    assert (best["item"].astype(int) % 3 == best["user"].astype(int) % 3).all()
    assert set(found.similar("151", 5)["similar_item"].astype(int) % 3) == {1}
    assert "151" in set(found.similar("4", 55)["similar_item"])
    assert set(found.recommend_new("151", 5)["item"].astype(int) % 3) == {1}


def test_new_items_get_into_the_lists_and_are_explained():
    found = reloaded(shop()).add_items(TABLE[150:])
    lists = pd.concat(found.recommend_all(30))
    assert set(NEW) <= set(lists["item"])
    for item in ("151", "152", scores(found).index[-1]):
        frame = found.explain(1, item, 1000)
        assert frame["contribution"].sum() == pytest.approx(scores(found)[item], abs=1e-3)
    sources = found.explain(1, "151", 1000).query("signal == 'shared words'")["item"]
    assert set(sources.astype(int)) == set(LOG.query("user == 1")["item"])
    assert_frame_equal(pd.concat(reloaded(found).recommend_all(30)), lists)
    assert found.recommend(1, where={"category": "g2"}, allow=NEW)["item"].tolist() == ["152"]


def test_noise_and_columns_for_the_rules_change_no_list():
    plain = scores(fitted(None))
    assert scores(fitted(NOISE)).drop(NEW).to_dict() == pytest.approx(plain.to_dict(), abs=1e-4)
    for settings in ({"feature_kinds": {"noise": "rules"}}, {"without": "content"}):
        assert scores(fitted(NOISE, **settings)).to_dict() == plain.to_dict()


def test_an_item_moves_from_its_description_to_its_behaviour():
    """It is described as of group 1, but group 2 buys it."""
    found, leads = reloaded(shop()).add_items(TABLE[151:152]), []
    for user in range(5, 125, 3):
        leads.append(scores(found, 1)["151"] - scores(found, 2)["151"])
        found.update(log(f"{user},151"))
    assert leads[0] > leads[1] > 0 > leads[-1]
    assert np.abs(np.diff(leads)).max() < (leads[0] - leads[-1]) / 3


def test_what_is_empty_unseen_or_missing_is_counted():
    found = fitted(TABLE[["item", "text", "category"]][5:150])
    found.update(log("1,latecomer"))
    found.add_items(pd.DataFrame({"item": ["a", "b"], "text": ["kettle", None]}))
    counts = {
        "unseen_words": 1,
        "empty_cells": 1,
        "added_items": 2,
        "items_missing_from_the_table": 6,
    }
    assert found.item_features.attrs.items() >= counts.items()
    assert np.isfinite(scores(reloaded(found), 2)[["a", "b", "latecomer"]]).all()


def test_a_table_of_stock_alone_keeps_the_descriptions():
    found = reloaded(shop()).add_items(TABLE[150:])
    before, stock = scores(found), pd.DataFrame({"item": NEW, "stock": [0, 1, 1]})
    assert scores(found.add_items(stock)).to_dict() == pytest.approx(before.to_dict())
    stock["category"] = "g0"
    found.set_item_features(None)  # so that no item is retired
    assert scores(found.set_item_features(stock)).to_dict() == pytest.approx(before.to_dict())


def test_bad_features_get_their_cause_and_change_nothing():
    for kinds, message in [
        ({"text": "number"}, "'text' must hold numbers"),
        ({"x": "tags"}, "names 'x'"),
    ]:
        with pytest.raises(ValueError, match=message):
            fitted(TABLE, feature_kinds=kinds)
    with pytest.raises(ValueError, match="'embedding' must have length 5"):
        shop().add_items(pd.DataFrame({"item": ["a"], "embedding": [[0.5, 1.5]]}))
    assert len(shop().item_ids) == len(shop().item_features) == 150
    with pytest.raises(ValueError, match="3 rows, but the matrix has 150"):
        HybridRIR().fit(shop().interactions.matrix, item_features=TABLE[:3])
    with pytest.warns(UserWarning, match="3 items can't be recommended until they have events"):
        Recommender(RIR(2)).fit(LOG, False).add_items(TABLE)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "rows", ["a,0,1,5", "a,0,1,1 b,1,1,2", "a,0,1,1 a,1,1,2 b,0,1,3 b,3,1,4", "a,x,1,1 a,0,1,1"]
)
@pytest.mark.parametrize("count", [1, 9])
def test_a_tiny_log_or_table_is_no_error(rows, count):
    found = reloaded(fitted(TABLE[:count], log(rows))).recommend("a", 20, include_seen=True)
    assert len(found) >= count and np.isfinite(found["score"]).all()


def test_the_same_seed_gives_the_same_bits_at_any_thread_count():
    first, second = (fitted(TABLE, num_threads=n).model.state_dict() for n in (1, 3))
    assert all(np.array_equal(first[key], second[key]) for key in first if key != "settings")


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("content_indices", lambda old: old + 1000),
        ("content_mapped", lambda old: old[1:]),
        ("content_coefficients", lambda old: old[1:]),
        ("features", lambda old: old[1:]),
        ("features", lambda old: 7),
    ],
)
def test_a_damaged_part_is_refused(key, change):
    state = shop().model.state_dict()
    with pytest.raises(ValueError, match=r"damaged|corrupt"):
        HybridRIR.from_state(state | {key: change(state[key])})


def test_a_kept_file_with_features_opens_whole():
    """It never changes, nor do the lists beside it."""
    found = Recommender.load(SAVED / "v1-recommender-features.npz").add_items(TABLE[150:])
    found = found.recommend([1, 2, "?"], 5, fallback=True, allow=range(140, 153), columns="number")
    expected = pd.read_csv(SAVED / "v1-recommender-features.csv", dtype={"user": str, "item": str})
    assert_frame_equal(found, expected, check_dtype=False, atol=1e-3)


def test_the_commands(rir):
    LOG.to_csv("log.csv", index=False)
    TABLE[:150].drop(columns=["tags", "embedding"]).to_csv("items.csv", index=False)
    Path("new.csv").write_text("item,text\nnew,Plum jam with a spoon\n")
    given = "log.csv --item-features items.csv"
    kinds = {"noise": "rules", "text": "text", "category": "category", "number": "number"}
    assert (
        json.loads(rir(f"inspect {given} --feature-kinds noise=rules --json"))["feature_kinds"]
        == kinds
    )
    rir(f"fit {given} --model hybrid --factors 4 --feature-kinds noise=rules -o model")
    assert json.loads(rir("inspect model --json"))["feature_kinds"] == kinds
    rir("update model --item-features new.csv")
    assert "added items: 1, unseen words: 6" in rir.messages
    assert ",g1" in rir("similar model --item new -n 1 --columns category")
    record = json.loads(rir(f"benchmark {given} --split items --factors 4 --json"))
    hybrid, likeness, plain = (result["mean"] for result in record["results"])
    assert min(hybrid["ndcg@10 hidden"], likeness["ndcg@10 hidden"]) > 1.5 * plain["ndcg@10 hidden"]
    assert "ndcg@10 5-19 users" in hybrid


def test_a_fit_whose_descriptions_would_not_fit_in_memory_is_refused_at_once(monkeypatch):
    monkeypatch.setattr("rir_plugin.runtime.memory.memory_limit", lambda: 100e6)
    fitted(TABLE)
    large = pd.DataFrame({"item": range(60_000), "title": "many words for a thing"})
    monkeypatch.setattr("rir_plugin.hybrid.model.fit_hybrid", None)
    with pytest.raises(MemoryError, match="this fit needs about"):
        Recommender(HybridRIR(64)).fit(LOG, False, item_features=large)


def test_very_many_unused_items_get_about_the_places_that_a_full_search_gives(monkeypatch):
    unused = TABLE.sample(3000, replace=True, random_state=0).assign(item=range(1000, 4000))

    def share_of_places():
        shop = fitted(pd.concat([TABLE, unused]))
        return (shop.recommend(shop.user_ids)["item"].astype(int) >= 1000).mean()

    sampled = share_of_places()
    monkeypatch.setattr("rir_plugin.hybrid.content.hiding._FEW_UNUSED", 10**6)
    assert sampled == pytest.approx(share_of_places(), abs=0.05)
