"""The search of a large catalogue gives what scoring every item does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rir_plugin import HybridRIR, Recommender
from rir_plugin.experiments.synthetic import short_histories
from rir_plugin.hybrid.scoring import Geometry
from rir_plugin.hybrid.shelves import shelves_of
from rir_plugin.search.index import Filter


@pytest.fixture(scope="module", params=["", "second-stage"])
def model(request):
    log = short_histories(60_000)
    tail = np.random.default_rng(0).integers(4, size=len(log)) * (log["user"] % 2)
    model = HybridRIR(16, neighbours=10, without=request.param, random_state=0)
    return Recommender(model).fit(log.assign(item=4 * log["item"] + tail), False).model


@pytest.mark.parametrize("horizon", ["period", "next"])
def test_the_lists_have_the_best_scores_of_all(model, level, horizon):
    space = model._blend_space(True, horizon)
    queries, items = space.stored("user", np.arange(40)), np.arange(space.count("item"), dtype="i")
    every = space.parts(queries, np.tile(items, (40, 1))).sum(axis=2)
    index = space.scorer().index(space.head)
    for allowed, count in [(items, 1), (items, 300), (items[::3].copy(), 10), (items[:5], 5)]:
        ids, scores = index.search(queries, count, Filter(allowed), 2)
        assert_allclose(scores, -np.sort(-every[:, allowed])[:, :count], atol=1e-4)
        assert_allclose(scores, np.take_along_axis(every, ids, 1), atol=1e-4)


@pytest.mark.parametrize("count", [1, 64, 1000])
def test_a_shelf_bounds_its_items(count):
    factors = np.random.default_rng(count).random((count, 5), np.float32)
    biases, items = factors[:, 0].copy(), Geometry.from_factors(factors, np.ones(count), 1).items
    shelved = shelves_of(biases, items, 1)
    assert sorted(shelved.items) == list(range(count))
    assert (shelved.highest[np.arange(count) // 64] >= biases[shelved.items]).all()
    assert (shelved.longest[np.arange(count) // 64] >= items.lengths[shelved.items]).all()


def test_a_rough_search_gives_nearly_the_exact_lists_with_their_scores(model, monkeypatch):
    monkeypatch.setattr("rir_plugin.hybrid.index._ROUGHLY_OPENED", 4)
    space = model._blend_space(False)
    queries, exact = space.lookup().queries[np.arange(200)], space.ranking_index()
    (ids, scores), (exact_ids, exact_scores) = (
        index.search(queries, 10, Filter(), 1) for index in (exact.rough(), exact)
    )
    assert (ids == exact_ids).mean() > 0.9 and (scores <= exact_scores).all()
    assert (scores == exact_scores)[ids == exact_ids].all()
