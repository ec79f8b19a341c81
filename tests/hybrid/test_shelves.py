"""The search of a large catalogue gives what scoring every item does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rir_plugin import HybridRIR, Recommender
from rir_plugin.arrays.rows import Rows
from rir_plugin.experiments.synthetic import short_histories
from rir_plugin.hybrid.heads import Head
from rir_plugin.hybrid.scoring import Geometry, Screening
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


@pytest.mark.parametrize("horizon", ["period", "next"])
def test_candidates_are_nearly_the_best_by_the_first_stage(model, level, horizon):
    space = model._blend_space(False, horizon)
    scorer, weights, count = space.scorer(), space.head.weights, space.count("item")
    queries, index = space.stored("user", np.arange(100)), scorer.index(Head(weights))
    seen = Rows(np.arange(101), index.search(queries, 1, Filter(), 1)[0].ravel(), count)
    best = index.search(queries, 20, Filter(excluded=seen), 1)[1]
    ids = scorer.candidates(weights, queries, seen, seen, Screening(20, count, count), 2)
    assert (ids != seen.indices[:, None]).all() and (np.diff(np.sort(ids)) > 0).all()
    assert_allclose(scorer.signal_values(queries, ids, 1) @ weights, best, atol=0.3)


def test_only_a_query_whose_shortlist_has_a_target_gets_candidates(model, level):
    space = model._blend_space(False)
    scorer, weights, count = space.scorer(), space.head.weights, space.count("item")
    queries, everything = space.stored("user", np.arange(300)), Screening(count, count, 5)
    every = Rows(np.arange(301) * count, np.tile(np.arange(count, dtype="i"), 300), count)
    shortlists = scorer.candidates(weights, queries, None, every, everything, 2)
    targets = np.where(np.arange(300) % 3, np.arange(300, dtype="i"), shortlists[:, 3])
    ids = scorer.candidates(weights, queries, None, Rows(np.arange(301), targets, 0), everything, 2)
    has_target = (shortlists == targets[:, None]).any(axis=1)
    assert 100 <= has_target.sum() < 200
    assert (ids == np.where(has_target[:, None], shortlists, -1)).all()
