import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse import csr_matrix

from rir_plugin.arrays.bits import Unpacking, pack
from rir_plugin.arrays.rows import checked_rows
from rir_plugin.search.index import Filter
from rir_plugin.search.scaled import ScaledIndex


@pytest.mark.parametrize("scales", [[1], [0, 0, 0.5], [0.5, 0.75, 1, 2, 3, 40]])
@given(
    seed=st.integers(0, 2**32),
    bits=st.sampled_from([1, 13, 64, 65, 256, 1024]),
    items=st.sampled_from([5, 256, 1500]),
    count=st.sampled_from([1, 10, 1500]),
    allowed=st.sampled_from([None, 0.01, 0.7]),
)
def test_the_search_equals_a_full_sort(level, scales, seed, bits, items, count, allowed):
    """Whole numbers, so that every sum is exact and ties are many."""
    generator, count = np.random.default_rng(seed), min(count, items)
    signs = np.where(generator.random((items, bits)) < 0.7, 1, -1)
    scales = generator.choice(scales, items).astype(np.float32)
    queries = generator.integers(-300, 300, (5, bits))
    queries[0], queries[1], queries[2, 1:] = 0, -np.abs(queries[1]), 0
    seen, usable = generator.random((5, items)) < 0.2, generator.random(items) < (allowed or 1)
    rule = Filter(
        np.flatnonzero(usable).astype(np.int32) if allowed else None,
        checked_rows(csr_matrix(seen), "seen"),
    )
    index = ScaledIndex(Unpacking(pack(signs, bits), bits, scales))
    ids, scores = index.search(queries.astype(np.float32), count, rule, 2)

    every = np.where(usable & ~seen, queries @ signs.T * scales, -np.inf)
    order = np.argsort(-every, axis=1, kind="stable")[:, :count]
    expected = np.take_along_axis(every, order, 1)
    assert_array_equal(scores, expected)
    assert_array_equal(ids, np.where(np.isfinite(expected), order, -1))
