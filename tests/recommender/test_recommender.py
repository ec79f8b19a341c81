from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
from pandas.testing import assert_frame_equal
from scipy.sparse import csr_matrix

from rir_plugin import RIR, Interactions, Recommender, read_events, read_interactions
from support.models import MODELS
from support.paths import SAVED

pytestmark = pytest.mark.filterwarnings("ignore:OpenBLAS")
EVERY = MODELS | {"als": lambda: AlternatingLeastSquares(3, 5, random_state=0)}


def groups(ids):
    return np.array([int(name.lstrip("i")) % 3 for name in ids])


@pytest.fixture(params=EVERY)
def recommender(request, plays):
    return Recommender(EVERY[request.param]()).fit(plays, show_progress=False)


def test_everyone_gets_unseen_items_by_their_own_ids(recommender, plays):
    frame = pd.concat(recommender.recommend_all(5))
    assert frame["rank"].tolist() == [1, 2, 3, 4, 5] * 120
    assert np.mean(groups(frame["user"]) == groups(frame["item"])) > 0.9
    everything = recommender.recommend("007", n=500)
    assert everything.merge(plays, on=["user", "item"]).empty
    assert len(everything) == 90 - (plays["user"] == "007").sum()


def test_histories_and_similar_items(recommender):
    history = [f"i{item}" for item in range(1, 40, 3)]
    found = recommender.recommend_new(history, 5)["item"]
    assert np.mean(groups(found) == 1) >= 0.8
    assert not set(found) & set(history)
    similar = recommender.similar("i4", 5)
    assert similar["rank"].tolist() == [1, 2, 3, 4, 5]
    assert "i4" not in set(similar["similar_item"])
    assert np.mean(groups(similar["similar_item"]) == 1) >= 0.8


def test_an_unknown_user_is_an_error_or_gets_popular_items(recommender, plays):
    with pytest.raises(KeyError, match="does not know the user '7'"):
        recommender.recommend(["007", 7])
    frame = recommender.recommend(["nobody", "007"], 1, unknown="popular")
    counts = plays["item"].value_counts()
    assert counts[frame["item"][0]] == counts.max()
    assert frame["score"].isna().tolist() == [True, False]


def test_an_update_takes_new_users_and_items_and_moves_nobody_else(recommender):
    before = recommender.embeddings("users")
    fans = [f"{user:03}" for user in range(2, 80, 3)]
    liked = [f"i{item}" for item in range(2, 45, 3)]
    rows = [("new", item) for item in liked] + [(user, "fresh") for user in fans]
    recommender.update(
        pd.DataFrame([*rows, ("loner", "obscure")], columns=["user", "item"]).assign(plays=9)
    )
    assert (
        np.mean(
            groups(recommender.similar("fresh", 5)["similar_item"].replace("obscure", "0")) == 2
        )
        >= 0.8
    )
    found = recommender.recommend("new", 16)["item"]
    assert "fresh" in set(found)
    assert not set(found) & set(liked)
    assert "fresh" not in set(recommender.recommend("002", 100)["item"])
    assert_frame_equal(recommender.embeddings("users")[:2], before[:2])


def test_a_saved_recommender_is_whole(recommender, tmp_path):
    recommender.save(tmp_path / "model")
    loaded = Recommender.load(tmp_path / "model")
    assert_frame_equal(pd.concat(loaded.recommend_all()), pd.concat(recommender.recommend_all()))
    assert_frame_equal(loaded.recommend_new("i3"), recommender.recommend_new("i3"))


@pytest.mark.parametrize("name", ["square", "als"])
def test_files_of_format_1_still_open(name):
    """These files never change."""
    expected = pd.read_csv(SAVED / f"v1-recommender-{name}.csv", dtype={"user": str})
    found = Recommender.load(SAVED / f"v1-recommender-{name}.npz").recommend(["000", "007"])
    assert_frame_equal(found, expected, check_dtype=False, atol=1e-4)


@pytest.mark.parametrize("key", ["seen_indices", "seen_indptr", "item_ids"])
def test_damaged_ids_or_histories_are_refused(plays, tmp_path, key):
    Recommender(RIR(2)).fit(plays, False).save(tmp_path / "m.npz")
    with np.load(tmp_path / "m.npz") as contents:
        arrays = dict(contents)
    arrays[key] = np.frombuffer(b'["a"]', np.uint8) if key == "item_ids" else arrays[key] + 90
    np.savez(tmp_path / "m.npz", **arrays)
    with pytest.raises(ValueError, match=r"corrupt|damaged"):
        Recommender.load(tmp_path / "m.npz")


def test_a_refit_on_other_ids_starts_cold_and_leaves_the_given_model(plays):
    given = RIR(4, random_state=0)
    refitted = Recommender(given).fit(plays, False).fit(plays[100:], False)
    assert_frame_equal(
        refitted.embeddings(), Recommender(given).fit(plays[100:], False).embeddings()
    )
    assert given.user_factors is None


def test_what_a_model_lacks_is_said(plays, tmp_path):
    Recommender(BayesianPersonalizedRanking(3)).fit(plays, False).save(tmp_path / "bpr")
    bpr = Recommender.load(tmp_path / "bpr")
    assert len(bpr.recommend("007")) == 10
    for call in (lambda: bpr.update(plays), lambda: bpr.explain("007", "i1")):
        with pytest.raises(ValueError, match="can't"):
            call()


def test_a_request_beyond_memory_is_refused_with_the_estimate(clustered):
    with pytest.raises(MemoryError, match=r"this fit needs about [\d,.]+ GB"):
        RIR(10**7).fit(clustered)
    model = RIR(512, iterations=1)
    model.fit(clustered, False)
    with pytest.raises(MemoryError, match="N=2000000000"):
        model.recommend(np.arange(120), clustered, N=2 * 10**9)
    with pytest.raises(MemoryError, match="the id 2000000000"):
        model.partial_fit_users([2 * 10**9], clustered[0])
    assert len(model.user_factors) == len(model.state_dict()["user_terms"]) == 120


def test_ids_can_be_put_around_a_trained_model(plays):
    found, model = read_interactions(plays), RIR(4, random_state=0)
    with pytest.raises(ValueError, match=r"shape \(0, 0\), not \(120, 90\)"):
        Recommender.from_fitted(model, found)
    model.fit(found.matrix, False)
    expected = Recommender(RIR(4, random_state=0)).fit(read_events(plays), False).recommend("007")
    assert_frame_equal(Recommender.from_fitted(model, plays).recommend("007"), expected)


@pytest.mark.parametrize("kind", [AlternatingLeastSquares, BayesianPersonalizedRanking])
def test_a_refit_of_implicits_model_keeps_nothing_derived(plays, kind):
    model = kind(3, random_state=0, num_threads=1)
    used = Recommender(model).fit(plays[plays["item"] != "i5"], False)
    used.similar("i4")
    expected = Recommender(model).fit(plays, False).similar("i4")
    assert_frame_equal(used.fit(plays, False).similar("i4"), expected)


@pytest.mark.parametrize("stored", ["17850", "17850.0"])
def test_a_number_finds_its_user_in_any_spelling_also_in_an_old_model(stored):
    ids = np.array([stored, "007"], object), np.array(["3.0", "b", "c"], object)
    found = Interactions(csr_matrix([[1.0, 0, 0], [0, 1, 1]]), *ids)
    recommender = Recommender(RIR(2)).fit(found, False)
    for user in (17850, 17850.0, "17850", "17850.0", np.float32(17850), Decimal("17850.00")):
        assert set(recommender.recommend(user)["item"]) == {"b", "c"}
    with pytest.raises(KeyError):
        recommender.recommend(7)
    recommender.update(pd.DataFrame({"user": [17850], "item": [3]}))
    assert recommender.interactions.matrix.toarray().tolist() == [[2, 0, 0], [0, 1, 1]]


def test_a_subclass_is_what_trains(plays):
    class Logged(RIR):
        def __init__(self, note):
            super().__init__(factors=3)
            self.note = note

        def fit(self, *arguments):
            super().fit(*arguments)
            self.note += " fitted"

    recommender = Recommender(Logged("mine")).fit(plays, False).update(plays[:3])
    assert (type(recommender.model), recommender.model.note) == (Logged, "mine fitted")


def test_implicits_als_keeps_all_its_settings_in_the_fit_and_the_file(plays, tmp_path):
    def make():
        als = AlternatingLeastSquares(3, 7.0, 2.0, random_state=np.random.default_rng(5))
        als.cg_steps = 1
        return als

    recommender, alone = Recommender(make()).fit(plays, False), make()
    alone.fit(recommender.interactions.matrix, False)
    assert np.array_equal(recommender.model.item_factors, alone.item_factors)
    recommender.save(path := tmp_path / "als.npz")
    for loaded in (Recommender.load(path).model, AlternatingLeastSquares.load(str(path))):
        assert (loaded.factors, loaded.regularization, loaded.alpha, loaded.cg_steps) == (
            3,
            7,
            2,
            1,
        )
        row = recommender.interactions.matrix[0]
        assert np.allclose(loaded.recalculate_user(0, row), alone.recalculate_user(0, row))


@pytest.mark.parametrize("n", [1, 10, 500])
def test_one_user_gets_the_frames_list_as_plain_values(recommender, n):
    frame = recommender.recommend(["007", "008"], n).query("user == '007'")
    ids, scores = recommender.recommend_one("007", n)
    assert (ids, scores) == (
        frame["item"].tolist(),
        pytest.approx(frame["score"].tolist(), abs=1e-5),
    )
    assert (type(ids[0]), type(scores[0])) == (str, float)
    with pytest.raises(KeyError, match="does not know the user '7'"):
        recommender.recommend_one(7)


def test_one_list_respects_unsorted_rows_and_a_subclass(plays):
    class Reversed(RIR):
        def recommend(self, *arguments):
            ids, scores = super().recommend(*arguments)
            return ids[..., ::-1], scores[..., ::-1]

    data = read_interactions(plays)
    wanted = Recommender(RIR(8, random_state=0)).fit(data, False).recommend("000")["item"].tolist()
    assert (
        Recommender(Reversed(8, random_state=0)).fit(data).recommend_one("000")[0] == wanted[::-1]
    )
    backwards = data.matrix.copy()
    backwards.indices[: backwards.indptr[1]] = data.matrix[0].indices[::-1]
    backwards.has_sorted_indices = False
    assert data.user_ids[0] == "000"
    unsorted = Interactions(backwards, data.user_ids, data.item_ids)
    assert Recommender(RIR(8, random_state=0)).fit(unsorted).recommend_one("000")[0] == wanted
