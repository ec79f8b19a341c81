import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse import csr_matrix

from rir_plugin import HammingIndex

NONE = np.iinfo(np.int32).max
ONES = np.array([bin(byte).count("1") for byte in range(256)], np.uint8)


def brute_force(codes, queries, k, excluded):
    ids, distances = np.full((len(queries), k), -1), np.full((len(queries), k), NONE)
    for row, query in enumerate(queries):
        found = ONES[codes ^ query].sum(axis=1)
        order = np.argsort(found, kind="stable")
        order = order[~excluded[row, order]][:k]
        ids[row, : len(order)], distances[row, : len(order)] = order, found[order]
    return ids, distances


@settings(max_examples=150)
@given(
    seed=st.integers(0, 1000),
    count=st.sampled_from([0, 1, 63, 64, 255, 256, 257, 1500, 5000]),
    size=st.sampled_from([1, 2, 7, 8, 9, 16, 31, 32, 33, 38, 63, 128]),
    queries=st.sampled_from([1, 2, 11]),
    k=st.sampled_from([1, 2, 10, 200, 300]),
    distinct=st.sampled_from([1, 5, 5000]),
    share=st.sampled_from([0, 0.3, 1]),
    threads=st.integers(1, 3),
)
def test_search_equals_brute_force(level, seed, count, size, queries, k, distinct, share, threads):
    generator = np.random.default_rng(seed)
    pool = generator.integers(256, size=(distinct, size), dtype=np.uint8)
    codes = pool[generator.integers(distinct, size=count)]
    asked = generator.integers(256, size=(queries, size), dtype=np.uint8)
    asked[0], asked[-1] = pool[0], ~pool[0]  # the least and the greatest distance
    excluded = generator.random((queries, count)) < share
    found = HammingIndex(codes, threads).search(asked, k, csr_matrix(excluded) if share else None)
    assert_array_equal(found, brute_force(codes, asked, k, excluded))


@pytest.mark.parametrize("order", ["random", "ever nearer"])
def test_one_query_split_among_threads_is_exact(level, order):
    generator = np.random.default_rng(0)
    codes = generator.integers(256, size=(900_001, 8), dtype=np.uint8)
    query = np.zeros((1, 8), np.uint8)
    if order == "ever nearer":
        codes = codes[np.argsort(ONES[codes].sum(axis=1))[::-1]]
    excluded = generator.random((1, len(codes))) < 0.01
    found = HammingIndex(codes, 3).search(query[0], 50, csr_matrix(excluded))
    assert_array_equal(found, np.squeeze(brute_force(codes, query, 50, excluded)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda codes: HammingIndex(codes.astype(float)), "codes must be a uint8 matrix"),
        (lambda codes: HammingIndex(codes[:, :0]), "1 to 1,024 bytes"),
        (lambda codes: HammingIndex(codes).search(codes[:, :2], 1), "queries have 2 bytes"),
        (lambda codes: HammingIndex(codes).search(codes, 0), "k must be"),
        (lambda codes: HammingIndex(codes).search(codes, 1, csr_matrix((4, 5))), "exclude has"),
        (lambda codes: HammingIndex(codes).search(codes, 1, csr_matrix((5, 6))), "exclude has"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.zeros((5, 3), np.uint8))
