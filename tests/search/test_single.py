"""One request gives, to the bit, what a batch gives."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array, csr_matrix

from rir_plugin import RIR
from rir_plugin.models import queries
from support.models import FLOAT_MODELS, SCALED_MODELS, fitted

SHAPES = {
    "long-tailed": lambda rows, g: rows * g.lognormal(0, 1.5, (len(rows), 1)),
    "equal lengths": lambda rows, g: rows / np.linalg.norm(rows, axis=1, keepdims=True),
    "ties": lambda rows, g: np.sign(rows)[g.integers(5, size=len(rows))],
    "nearly ties": lambda rows, g: rows[:1] + 1e-6 * rows,
    "clusters": lambda rows, g: rows[g.integers(4, size=len(rows))] + 0.2 * rows,
    "zero vectors": lambda rows, g: rows * (g.random((len(rows), 1)) < 0.3),
    "one number each": lambda rows, g: rows * (rows == rows.max(axis=1, keepdims=True)),
    "negative scores": lambda rows, g: np.abs(rows) * (1 if len(rows) == 6 else -1),
    "any size": lambda rows, g: rows * 10.0 ** g.integers(-30, 15, (len(rows), 1)),
}


def assert_same(single, batch, row):
    for found, expected in zip(single, batch, strict=True):
        assert found.dtype == expected.dtype
        assert_array_equal(found, expected[row])


@pytest.mark.parametrize("shape", SHAPES)
@given(
    seed=st.integers(0, 2**32),
    factors=st.sampled_from([8, 13, 64, 100]),
    items=st.sampled_from([7, 64, 65, 700]),
    dtype=st.sampled_from([np.float32, np.float64]),
    count=st.sampled_from([1, 6, 70]),
    choice=st.sampled_from([None, ("items", 0.012), ("items", 2), ("filter_items", 0.3)]),
)
def test_it_agrees_with_the_batch(level, shape, seed, factors, items, dtype, count, choice):
    generator, model = np.random.default_rng(seed), RIR(dtype=dtype)
    model.user_factors, model.item_factors = (
        SHAPES[shape](generator.normal(size=(rows, factors)), generator) for rows in (6, items)
    )
    seen = csr_matrix(generator.random((6, items)) < 0.1, dtype=np.float32)
    rule = {choice[0]: generator.integers(items, size=int(choice[1] * items))} if choice else {}
    lists = model.recommend(range(6), seen, count, **rule)
    similar = model.similar_items(range(6), count, **rule)
    for row in range(6):
        assert_same(model.recommend(row, seen[row], count, **rule), lists, row)
        assert_same(model.similar_items(row, count, **rule), similar, row)


@pytest.fixture(params=FLOAT_MODELS | SCALED_MODELS)
def model(request, clustered):
    size = {"bits" if request.param in SCALED_MODELS else "factors": 24}
    return fitted((FLOAT_MODELS | SCALED_MODELS)[request.param], clustered, **size)


def test_plain_requests_of_every_type_never_reach_the_general_path(model, clustered, monkeypatch):
    lists = {r: model.recommend(range(120), clustered, recalculate_user=r) for r in (False, True)}
    wide = clustered[3].astype(np.int64)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    monkeypatch.delattr(queries, "best_items")
    for recalculate, batch in lists.items():
        for row in (clustered[3], csr_array(clustered[3].astype(float)), wide):
            for user, place in ((3, 3), (np.int64(3), 3), ([3], [3]), (np.array([3]), [3])):
                assert_same(model.recommend(user, row, recalculate_user=recalculate), batch, place)


def test_a_row_with_zeros_repeats_or_disorder_means_what_it_does_in_a_batch(model, clustered):
    best = model.recommend(0, None, 4, filter_already_liked_items=False)[0]
    for values, places in (([0.0], [0]), ([1.0, -1.0], [1, 1]), ([1.0] * 4, np.argsort(-best))):
        row = csr_matrix((values, best[places], [0, len(values)]), (1, 90))
        assert_same(model.recommend(0, row), model.recommend([0, 0], row[[0, 0]]), 0)


def test_the_search_follows_partial_fits_and_assigned_factors(model, clustered):
    def check():
        for method, rows in ((model.recommend, [clustered[[5, 5]]]), (model.similar_items, [])):
            assert_same(method(5, *(r[0] for r in rows)), method([5, 5], *rows), 0)

    check()
    model.partial_fit_items([3, 90], clustered.T.tocsr()[[2, 5]])
    check()
    model.partial_fit_users([5], clustered[0])
    check()
    if isinstance(model, RIR):
        model.item_factors = -model.item_factors[::-1]
        check()


@pytest.mark.parametrize("factors", [48, 64])
def test_both_search_structures_add_at_most_40_percent(factors):
    model = RIR()
    model.user_factors = model.item_factors = np.ones((20_000, factors), np.float32)
    model.recommend([0, 1], None, filter_already_liked_items=False)
    tracemalloc.start()
    model.recommend(0, None, filter_already_liked_items=False)
    model.similar_items(0)
    added = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 0.25 < added / model.item_factors.nbytes <= 0.4
