"""A model from Spark that holds none of its users."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rir_plugin import Recommender
from rir_plugin.cli import main
from rir_plugin.models.base import state_of
from rir_plugin.recommender.recommender import snapshot_of
from support.paths import SAVED
from support.serving import eventually, serving

pytestmark = pytest.mark.filterwarnings("ignore")
FILE = SAVED / "v1-spark-hybrid" / "items.npz"


def counted(shop):
    snapshot, state = snapshot_of(shop), state_of(shop.model)
    of_ledger = snapshot.ledger.counts, snapshot.ledger.buyers, snapshot.history.sales.totals()
    return np.array([*of_ledger, state.taste.facts.item_counts, *state.pasts.trend_sums])


def purchases(shop, users):
    moment = state_of(shop.model).pasts.clock.present
    return pd.DataFrame({"user": users, "item": "010", "time": moment, "event": "Purchase"})


def test_the_absent_stay_counted_through_updates_files_and_forgetting(tmp_path):
    shop = Recommender.load(FILE)
    before, table = counted(shop), state_of(shop.model).neighbours.table
    is_bought = shop.item_ids == "010"
    assert not len(shop.user_ids) and before[:, is_bought].all()

    shop.update(purchases(shop, ["ana", "bo"])).save(tmp_path / "shop.npz")
    shop = pickle.loads(pickle.dumps(Recommender.load(tmp_path / "shop.npz")))
    assert_allclose(np.delete(counted(shop) - before, 3, 0), [2 * is_bought] * 5, atol=1e-9)
    assert "010" not in shop.recommend_one("ana")[0]

    shop.forget("ana")
    assert_allclose(counted(shop) - before, [1 * is_bought] * 6, atol=1e-9)
    shop.forget("bo").save(tmp_path / "shop.npz")
    shop = Recommender.load(tmp_path / "shop.npz")
    assert_allclose(counted(shop), before, atol=1e-9)
    assert_array_equal(state_of(shop.model).neighbours.table.values, table.values)
    assert shop.recommend_one(cart=["010"])[0][0] == "011"


def test_no_refit_replaces_it_by_one_of_its_few_users(tmp_path):
    shop = Recommender.load(FILE)
    shop.save(model := str(tmp_path / "shop.npz"))
    purchases(shop, range(50)).to_csv(events := str(tmp_path / "day.csv"), index=False)
    assert not main(["update", model, events])
    assert (counted(Recommender.load(model))[0] >= counted(shop)[0]).all()
    with pytest.raises(ValueError, match="does not hold all its events"):
        Recommender.load(model).refit()


def test_it_is_served_live(tmp_path):
    Recommender.load(FILE).save(model := tmp_path / "shop.npz")
    with serving(model, "--events", tmp_path / "live.db", token="t") as server:
        assert server.items(cart=["010"])[0] == "011"
        assert len(server.items(user="ana")) == 10
        server.post({"user": "ana", "item": "010"})
        eventually(lambda: server.ask("/recommend", {"user": "ana"})[1]["source"] == "model")
        assert server.ask("/history", {"user": "ana"})[1]["items"][0]["item"] == "010"
        assert server.ask("/forget", {"user": "ana"})[0] == 200
        eventually(lambda: server.ask("/recommend", {"user": "ana"})[1]["source"] != "model")
