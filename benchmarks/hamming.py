"""Milliseconds to search a million items: HammingIndex beside faiss, recommend beside implicit."""

import argparse

import faiss
import numpy as np
from common import against, in_turns, parser, print_header, print_row, seconds
from implicit.cpu.als import AlternatingLeastSquares
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from rir_plugin import DiscreteRIR, HammingIndex
from rir_plugin.experiments.synthetic import power_law_matrix

QUERIES = 1000


def compare_search(
    kind: str, codes: NDArray, queries: NDArray, k: int, options: argparse.Namespace
) -> None:
    ours, theirs = HammingIndex(codes, options.threads), faiss.IndexBinaryFlat(8 * codes.shape[1])
    theirs.add(codes)

    def with_faiss(use_heap: bool) -> float:
        theirs.use_heap = use_heap
        return seconds(lambda: theirs.search(queries, k))

    assert np.array_equal(ours.search(queries, k)[1], theirs.search(queries, k)[0])
    # Apart, since faiss's threads spin for a while after each call.
    rounds = options.rounds * (20 if len(queries) == 1 else 1)
    peer = in_turns(rounds, {"heap": lambda: with_faiss(True), "counts": lambda: with_faiss(False)})
    (time,) = in_turns(rounds, {"ours": lambda: seconds(lambda: ours.search(queries, k))}).values()
    cells = (kind, 8 * codes.shape[1], len(queries), k, f"{time * 1e3:.2f}")
    print_row(*cells, against(min(peer.values()), time))


def compare_recommend(model: DiscreteRIR, matrix: csr_matrix, options: argparse.Namespace) -> None:
    als = AlternatingLeastSquares(64, num_threads=options.threads)
    als.user_factors, als.item_factors = model.user_factors, model.item_factors
    users, seen = np.arange(QUERIES), matrix[:QUERIES]

    def ours(rerank: int) -> float:
        model.rerank = rerank
        return seconds(lambda: model.recommend(users, seen))

    def theirs(blas_threads: int) -> float:
        with threadpool_limits(blas_threads, "blas"):
            return seconds(lambda: als.recommend(users, seen))

    ours(0)  # builds the index
    timers = {"codes": lambda: ours(0), "rerank=200": lambda: ours(200)}
    times = in_turns(options.rounds, timers)
    peer = min(
        in_turns(3, {"one": lambda: theirs(1), "all": lambda: theirs(options.threads)}).values()
    )
    print_header("recommend", "DiscreteRIR", "implicit ALS")
    for name, time in times.items():
        print_row(name, f"{time * 1e3:.0f}", against(peer, time))


def main() -> None:
    arguments = parser(__doc__, data=False)
    arguments.add_argument("--items", type=int, default=1_000_000)
    options = arguments.parse_args()
    faiss.omp_set_num_threads(options.threads)
    matrix = power_law_matrix(200_000, options.items, 10 * options.items)
    model = DiscreteRIR(64, rerank=200, num_threads=options.threads, random_state=0)
    model.fit(matrix, show_progress=False)
    assert model.item_codes is not None and model.user_codes is not None

    print_header("Codes", "Bits", "Queries", "k", "HammingIndex", "faiss")
    for queries, k in ((QUERIES, 10), (QUERIES, 200), (1, 10)):
        compare_search("learned", model.item_codes, model.user_codes[:queries], k, options)
    generator = np.random.default_rng(0)
    for bits in (64, 128, 256):
        codes = generator.integers(256, size=(options.items + QUERIES, bits // 8), dtype=np.uint8)
        for queries, k in ((QUERIES, 10), (QUERIES, 200), (1, 10)):
            compare_search("random", codes[QUERIES:], codes[:queries], k, options)
    print()
    compare_recommend(model, matrix, options)


if __name__ == "__main__":
    main()
