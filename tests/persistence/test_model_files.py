import io
import pickle

import numpy as np
import pandas as pd
import pytest
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.lmf import LogisticMatrixFactorization
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from rir_plugin import RIR, Recommender
from support.logs import reloaded
from support.models import MODELS, fitted
from support.paths import SAVED
from support.shop import shop_items, shop_log


def behaviour(model, matrix):
    users = np.arange(matrix.shape[0])
    return [
        *model.recommend(users, matrix),
        *model.similar_items(np.arange(9)),
        model.recalculate_user(users, matrix),
        model.recalculate_item([0, 1], matrix.T.tocsr()[:2]),
    ]


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_or_unpickled_model_behaves_the_same(tmp_path, clustered, name):
    model = fitted(MODELS[name], clustered, random_state=np.random.default_rng(0))
    expected, stream = behaviour(model, clustered), io.BytesIO()
    model.save(tmp_path / "model")
    model.save(stream)
    stream.seek(0)
    for copy in (
        model.load(tmp_path / "model"),
        model.load(stream),
        pickle.loads(pickle.dumps(model)),
    ):
        assert repr(copy) == repr(model)
        for found, wanted in zip(behaviour(copy, clustered), expected, strict=True):
            assert_array_equal(found, wanted)
    assert [path.name for path in tmp_path.iterdir()] == ["model.npz"]


@pytest.mark.parametrize("name", MODELS)
def test_an_unfitted_model_keeps_its_settings(tmp_path, name):
    model = MODELS[name](iterations=3)
    model.save(tmp_path / "model.npz")
    assert vars(model.load(tmp_path / "model.npz")) == vars(model)


@pytest.mark.parametrize("name", MODELS)
def test_files_of_format_1_still_open_whole(clustered, name):
    """These files never change. Each was fitted on `clustered`, beside the results that it gave."""
    model = type(MODELS[name]()).load(SAVED / f"v1-{name}.npz")
    with np.load(SAVED / f"v1-{name}-results.npz") as results:
        for found, wanted in zip(behaviour(model, clustered), results.values(), strict=True):
            assert_allclose(found, wanted, atol=1e-3)


@pytest.fixture
def saved(tmp_path, clustered):
    fitted(MODELS["square"], clustered).save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_truncated_file_is_refused(saved, share):
    saved.write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    with pytest.raises(ValueError, match="truncated"):
        RIR.load(saved)


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("format_version", lambda old: old + 1, "newer"),
        ("model_class", lambda old: "DPR", "holds a DPR model, not RIR"),
        ("header", lambda old: "{", "not a model"),
        ("header", lambda old: str(old).replace("sqrt", "cube"), "normalization"),
        ("item_factors", lambda old: old[:, :3], "item_factors"),
        ("user_factors", lambda old: old * np.nan, "not finite"),
        ("user_terms", lambda old: old[:5], "user_terms"),
        ("item_counts", lambda old: -old, "negative"),
        ("item_counts", lambda old: np.array([print]), "damaged"),
    ],
)
def test_a_changed_file_is_refused(saved, key, change, message):
    with np.load(saved) as contents:
        arrays = dict(contents)
    np.savez(saved, **arrays | {key: change(arrays[key])})
    with pytest.raises(ValueError, match=message):
        RIR.load(saved)


@pytest.mark.filterwarnings("ignore:OpenBLAS")
def test_implicits_file_is_refused(tmp_path):
    AlternatingLeastSquares().save(tmp_path / "als.npz")
    with pytest.raises(ValueError, match="not a model saved by rir-plugin"):
        RIR.load(tmp_path / "als.npz")


def test_a_failed_save_leaves_the_earlier_file(saved, monkeypatch):
    def fill_the_disk(stream, **arrays):
        stream.write(b"half")
        raise OSError("No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        RIR().save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_file_of_format_2_answers_updates_refits_and_saves():
    """It never changes. It is a fit on 380 events of the log below, with a table of 40 items.

    An update then added the rest and a dislike of 016 by u1. 025 was retired, and u2 forgotten.
    """
    events, shop = shop_log(30, 36, 400), Recommender.load(SAVED / "v2-recommender.npz")
    events["order_id"] = events.index // 3
    expected = pd.read_csv(SAVED / "v2-recommender.csv", dtype={"item": str})
    assert_frame_equal(shop.recommend("u1", 50), expected, check_dtype=False, atol=1e-3)
    assert shop.update(events).summary["new_events"] == 0
    assert shop.update(events[:1].assign(order_id=999)).summary["new_events"] == 1
    shop = reloaded(shop.refit())
    assert set(shop.recommend_one("u1", 50)[0]) == set(expected["item"])
    assert not {"016", "025"} & set(expected["item"]) and "u2" not in shop.user_ids


def test_a_file_with_both_horizons_and_a_second_stage_gives_its_lists():
    """It never changes. It is a fit on shop_log(60, 36, 2000), with no target."""
    shop = reloaded(Recommender.load(SAVED / "v2-second-stage.npz"))
    expected = pd.read_csv(SAVED / "v2-second-stage.csv", dtype={"item": str})
    history = ["004", {"item": "007", "kind": "cart"}]
    lists = {"period": shop.recommend("u1"), "next": shop.recommend("u1", history=history)}
    given = pd.concat([part.assign(list=name) for name, part in lists.items()], ignore_index=True)
    assert_frame_equal(given, expected, check_dtype=False, atol=1e-3)
    assert "second stage" in shop.explain("u1", "007", history=history).attrs["signals"]


def test_a_file_with_orders_guests_and_rules_gives_its_lists():
    """It never changes. It is a fit on grocer_log(40, 1500), with users u0 to u4 as guests."""
    shop = reloaded(Recommender.load(SAVED / "v2-orders.npz"))
    expected = pd.read_csv(SAVED / "v2-orders.csv", dtype={"item": str})
    lists = {
        "anonymous": shop.recommend(cart=["010"]),
        "known": shop.recommend("u7", cart=["010"], scenario="cart"),
        "again": shop.recommend("u7", only_seen=True),
        "together": shop.similar("010", together=True).drop(columns="item"),
        "alternatives": shop.similar("010").drop(columns="item"),
    }
    given = pd.concat(
        part.rename(columns={"similar_item": "item"}).assign(list=name)
        for name, part in lists.items()
    )[expected.columns].reset_index(drop=True)
    assert_frame_equal(given, expected, check_dtype=False, atol=1e-3)
    assert shop.rules == {"always": {"deny": ["000"]}, "cart": {"cap": {"brand": 3}}}
    assert shop.refit().recommend_one(cart=["010"])[0][0] == "011"


@pytest.mark.parametrize("name", MODELS)
def test_a_pickle_names_no_private_class_and_stays_whole(name):
    class Recording(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(name if module.startswith("rir_plugin") else None)
            return super().find_class(module, name)

    events, named = shop_log(30, 36, 400), set()
    shop = Recommender(MODELS[name]()).fit(events[:380], False, item_features=shop_items(40))
    expected = shop.update(events[380:]).recommend("u1", cap={"brand": 1})
    copy = Recording(io.BytesIO(pickle.dumps(shop))).load()
    assert named == {None, "Recommender", "unpickled", type(shop.model).__name__}
    assert_frame_equal(copy.recommend("u1", cap={"brand": 1}), expected)
    assert copy.update(events).refit().summary["interactions"] == shop.interactions.matrix.nnz


def test_a_recommender_around_a_model_that_can_not_be_saved_still_pickles(clustered):
    model = LogisticMatrixFactorization(4, iterations=1)
    model.fit(clustered, False)
    shop = Recommender.from_fitted(model, clustered)
    assert pickle.loads(pickle.dumps(shop)).recommend_one(7) == shop.recommend_one(7)
