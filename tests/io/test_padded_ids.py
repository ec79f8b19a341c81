"""Ids that a CHAR(8) column padded with spaces are the same ids."""

import pytest

from rir_plugin import RIR, Recommender, read_interactions
from support.logs import log, pairs
from support.paths import SAVED
from support.shop import shop_items, shop_log


def padded(frame):
    return frame.assign(**{c: frame[c].str.ljust(8) for c in ("user", "item") if c in frame})


def test_logs_requests_rules_and_the_item_table_are_trimmed():
    events = shop_log(30, 36, 400).drop(columns="event")
    shop = Recommender(RIR(4)).fit(events, False, item_features=padded(shop_items(36)))
    sizes = shop.interactions.matrix.shape
    assert shop.update(padded(log("u1,001"))).interactions.matrix.shape == sizes
    assert shop.item_features["item"][0] == "000"
    listed = shop.recommend("u1  ", allow=[" 004", "005 "], deny="005  ", include_seen=True)
    assert listed["item"].tolist() == ["004"]
    assert shop.recommend_new(["001  "]).equals(shop.recommend_new(["001"]))


def test_trimming_can_be_rotated_off():
    assert pairs(read_interactions(padded(log("a,x")), trim=False)) == {("a       ", "x       "): 1}


@pytest.mark.parametrize("user", ["u1", "u1      "])
def test_padded_ids_in_an_earlier_file_answer_update_and_are_forgotten(user):
    shop = Recommender.load(SAVED / "013c4f2" / "recommender-padded.npz")
    sizes, best = shop.interactions.matrix.shape, shop.recommend_one(user)[0][0]
    shop.update(log(f"u1,{best.strip()}"))
    assert best not in shop.recommend_one(user)[0] and shop.interactions.matrix.shape == sizes
    assert "u1      " not in shop.forget(user).user_ids
