"""The search of a large catalogue gives what bounding every item does."""

import copy

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from rir_plugin import HybridRIR, Recommender
from rir_plugin.experiments.synthetic import short_histories
from rir_plugin.hybrid import shelves
from rir_plugin.search.index import Filter


@pytest.fixture(scope="module", params=["", "second-stage"])
def shop(request):
    log = short_histories(60_000)
    tail = np.random.default_rng(0).integers(4, size=len(log)) * (log["user"] % 2)
    model = HybridRIR(16, neighbours=10, without=request.param, random_state=0)
    return Recommender(model).fit(log.assign(item=4 * log["item"] + tail), False)


def test_the_lists_have_the_same_bits(shop, level, monkeypatch):
    users, items = shop.user_ids[:150], shop.item_ids
    requests = [
        {},
        {"horizon": "next"},
        {"include_seen": True, "n": 60},
        {"history": items[:3], "n": 1},
        {"deny": items[::2]},
        {"allow": items[::3], "horizon": "next"},
        {"allow": items[:5]},
    ]
    lists = []
    for fewest in (0, 10**9):
        monkeypatch.setattr(shelves, "FEWEST_ITEMS", fewest)
        fresh = copy.deepcopy(shop)
        lists.append([fresh.recommend(users, **request) for request in requests])
    for shelved, bounded in zip(*lists, strict=True):
        assert_frame_equal(shelved, bounded, check_exact=True)


@pytest.mark.parametrize("count", [1, 32, 1000])
def test_a_shelf_bounds_its_items(count):
    biases, lengths = np.random.default_rng(count).random((2, count), np.float32)
    shelved = shelves.shelves_of(biases, lengths)
    assert sorted(shelved.items) == list(range(count))
    assert (shelved.highest[np.arange(count) // 32] >= biases[shelved.items]).all()
    assert (shelved.longest[np.arange(count) // 32] >= lengths[shelved.items]).all()


def test_a_rough_search_gives_nearly_the_exact_lists_with_their_scores(shop, monkeypatch):
    monkeypatch.setattr(shelves, "FEWEST_ITEMS", 0)
    monkeypatch.setattr(shelves, "_ROUGHLY_OPENED", 8)
    space = shop.model._blend_space(False)
    queries = space.lookup().queries[np.arange(200)]
    (ids, scores), (exact_ids, exact_scores) = (
        space.scorer().index(space.head, is_exact=is_exact).search(queries, 10, Filter(), 1)
        for is_exact in (False, True)
    )
    assert (ids == exact_ids).mean() > 0.9 and (scores <= exact_scores).all()
    assert (scores == exact_scores)[ids == exact_ids].all()
