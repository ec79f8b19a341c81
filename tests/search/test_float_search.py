import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix

from rir_plugin.arrays.rows import checked_rows
from rir_plugin.search.floats import DotIndex
from rir_plugin.search.index import Filter


@given(
    seed=st.integers(0, 1000),
    queries=st.sampled_from([1, 3, 9, 17, 130, 260]),
    items=st.integers(1, 150),
    factors=st.integers(1, 70),
    count=st.integers(1, 60),
    dtype=st.sampled_from([np.float32, np.float64]),
    subset=st.booleans(),
)
def test_it_equals_a_full_sort(level, seed, queries, items, factors, count, dtype, subset):
    generator = np.random.default_rng(seed)
    # Small whole numbers: sums are exact, and ties are common.
    left, right = (generator.integers(-2, 3, (n, factors)).astype(dtype) for n in (queries, items))
    seen, allowed = generator.random((queries, items)) < 0.3, generator.random(items) < 0.7
    candidates = np.flatnonzero(allowed).astype(np.int32) if subset else None
    exclude = checked_rows(csr_matrix(seen), "seen")
    ids, scores = DotIndex(right).search(left, count, Filter(candidates, exclude), 3)
    for query, row in enumerate(left @ right.T):
        order = np.argsort(-row, kind="stable")
        best = order[~seen[query, order] & (allowed[order] | (not subset))][:count]
        assert ids[query].tolist() == best.tolist() + [-1] * (count - len(best))
        assert scores[query, : len(best)].tolist() == row[best].tolist()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1, 1e-25, 1e25])
@pytest.mark.parametrize("factors", [1, 7, 64])
def test_a_batch_that_stops_early_equals_single_queries(level, dtype, scale, factors):
    generator = np.random.default_rng(factors)
    lengths = generator.lognormal(0, 1.5, (3000, 1))
    items = (generator.normal(size=(3000, factors)) * lengths * scale).astype(dtype)
    items[1500:] = items[:1500]  # every score is tied
    queries = (generator.normal(size=(300, factors)) / scale).astype(dtype)
    queries[5] = 0
    seen = checked_rows(csr_matrix(generator.random((300, 3000)) < 0.05), "seen")
    ids, scores = DotIndex(items).search(queries, 9, Filter(excluded=seen), 2)
    for query in range(300):
        alone = DotIndex(items).search(
            queries[[query]], 9, Filter(excluded=seen.take(np.array([query]))), 1
        )
        assert ids[query].tolist() == alone[0][0].tolist()
        assert scores[query].tolist() == alone[1][0].tolist()
