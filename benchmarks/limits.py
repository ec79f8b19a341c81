"""How far each hot path is from this machine's limits, and what a second thread gains.

The arithmetic limit is the best rate of a product: BLAS's on large matrices or, since BLAS may not
use the widest vectors, ours on rows in the cache. Quantised steps are held to the rate in 16-bit
integers. The memory limit of a half-step is the time to read each interaction's vector once, in the
same order and at the size that the step reads, and do one dot product with it.
"""

import argparse
import collections
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
from common import data_sets, epoch_seconds, in_turns, parser, print_header, print_row, seconds
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from rir_plugin import RIR, HammingIndex, kernels
from rir_plugin.arrays.rows import Rows, checked_rows
from rir_plugin.runtime.threads import even_blocks, run
from rir_plugin.search import floats
from rir_plugin.solvers import logit, quantised, square, steps
from rir_plugin.solvers.basis import padded_copy, padded_zeros
from rir_plugin.solvers.start import start_solver

# Of a logit user step: the bound is taken before it and after, and the curvature once.
OPERATIONS_A_PAIR = 2 * 17 + 2
PHASES = [
    (square, "rotate", "rotations"),
    (square, "moments", "Gram products"),
    (square.Basis, "from_moments", "eigenvectors"),
    (quantised.Rotator, "rotate", "rotations"),
    (quantised.Rotator, "moments", "Gram products"),
    (quantised.Rotator, "basis", "eigenvectors"),
    (steps, "square_users", "user step"),
    (steps, "logit_users", "user step"),
    (steps, "update_items", "item step"),
    (logit, "draw_sample", "sampling"),
    (Rows, "transposed", "transposing"),
]


def flops_per_second(threads: int) -> float:
    """From products of its own on each thread, since BLAS's threads go on spinning after a call."""
    large, rotation = np.ones((1536, 1536), np.float32), np.eye(128, dtype=np.float32)

    def cached(_: int) -> None:
        rows = padded_zeros(768, len(rotation), np.float32)
        for _ in range(len(large) ** 3 // (rows.size * len(rotation))):
            kernels.dense.rotate(rows, rotation)

    works = [partial(run, f, range(threads), threads) for f in (lambda _: large @ large, cached)]
    return 2 * threads * len(large) ** 3 / min(seconds(work) for work in works * 7)


def integer_operations_per_second(threads: int) -> float:
    size, count, repeats = 256, 384, 200
    rotation = padded_copy(np.eye(size), np.float32)

    def cached(_: int) -> None:
        rows = padded_zeros(count, size, np.float32)
        rotator = quantised.Rotator([rows], size, 1)
        for _ in range(repeats):
            rotator.rotate(rows, rotation)

    work = partial(run, cached, range(threads), threads)
    return 2 * threads * repeats * count * size**2 / min(seconds(work) for _ in range(7))


def reading_seconds(rows: Rows, vectors: np.ndarray, threads: int) -> float:
    ids = rows.indices[: len(rows.indices) // 1024 * 1024].reshape(-1, 1024)
    scores, queries = np.empty(ids.shape, np.float32), vectors[np.zeros(len(ids), int)]

    def read(block: slice) -> None:
        kernels.best.score_listed(queries[block], vectors, ids[block], scores[block])

    work = partial(run, read, even_blocks(len(ids), 64), threads)
    return float(np.median([seconds(work) for _ in range(5)]))


def profile(epoch: Callable[[], object]) -> dict[str, float]:
    spent: dict[str, float] = collections.defaultdict(float)

    def timed(function: Any, name: str) -> Any:
        def call(*arguments: Any, **named: Any) -> Any:
            results = []
            spent[name] += seconds(lambda: results.append(function(*arguments, **named)))
            return results[0]

        return call

    patches = [mock.patch.object(o, a, timed(getattr(o, a), name)) for o, a, name in PHASES]
    for patch in patches:
        patch.start()
    spent["epoch"] = seconds(epoch)
    mock.patch.stopall()
    return spent


def report(name: str, time: float, limit: float | None, kind: str = "arithmetic") -> None:
    cells = (f"{limit * 1e3:.1f} ({kind})", f"{time / limit:.2f}x") if limit else ("", "")
    print_row(name, f"{time * 1e3:.1f}", *cells)


def fits(matrix: csr_matrix, loss: str, factors: int, options: argparse.Namespace) -> None:
    rows, threads = checked_rows(matrix, "the data"), options.threads
    solver = start_solver(rows, RIR(factors, loss=loss, num_threads=threads, random_state=0))
    solver.epoch()
    epochs = [profile(solver.epoch) for _ in range(options.rounds)]
    read = solver.entries if isinstance(solver, logit.LogitSolver) else rows
    rate = flops_per_second(threads)
    is_quantised = solver.progress()["coarse"]
    product = sum(matrix.shape) * factors**2
    product /= max(rate, integer_operations_per_second(threads)) if is_quantised else rate
    items, users = (
        padded_copy(side[:, : factors // 2], np.float32) if is_quantised else side
        for side in (solver.item_factors, solver.user_factors)
    )
    limits = {
        "rotations": (4 * product, "arithmetic"),
        "Gram products": (product, "arithmetic"),
        "user step": (reading_seconds(read, items, threads), "memory"),
        "item step": (reading_seconds(read.transposed(), users, threads), "memory"),
    }
    if loss == "logit":
        pairs = np.sum(rows.counts * np.minimum(rows.counts, solver.problem.objective.pair_block))
        arithmetic = 2 * OPERATIONS_A_PAIR * pairs / rate
        limits["user step"] = limits["user step"][0] + arithmetic, "both"
    for phase in epochs[0]:
        time = float(np.median([epoch[phase] for epoch in epochs]))
        whole = (sum(limit for limit, _ in limits.values()), "sum") if phase == "epoch" else (None,)
        report(f"{loss}, {factors}: {phase}", time, *limits.get(phase, whole))


def searches(matrix: csr_matrix, options: argparse.Namespace) -> None:
    model = RIR(num_threads=options.threads, random_state=0)
    model.fit(matrix, show_progress=False)
    recommend = partial(seconds, partial(model.recommend, np.arange(matrix.shape[0]), matrix))
    codes = np.random.default_rng(0).integers(256, size=(1_000_000, 8), dtype=np.uint8)
    index = HammingIndex(codes, num_threads=options.threads)

    def in_full() -> float:
        with mock.patch.object(floats, "_QUERIES_WORTH_SORTING", np.inf):
            return recommend()

    scan = partial(seconds, partial(index.search, codes[:1000], 10))
    times = in_turns(options.rounds, {"early": recommend, "full": in_full, "scan": scan})
    rate = flops_per_second(options.threads)
    all_scores = 2 * 64 * matrix.shape[0] * matrix.shape[1] / rate
    report("float top ten, every item scored", times["full"], all_scores)
    report("float top ten, stopping early", times["early"], all_scores)
    # A vector of n bytes takes 16 look-ups for n codes, and a multiply-add on it is n / 2 flops.
    report("Hamming scan, 1,000 x 1,000,000 x 64 bits", times["scan"], 1e9 * 8 / rate)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--factors", type=int, nargs="+", default=[64, 256])
    options = arguments.parse_args()
    for name, matrix in data_sets(options.data):
        print_header(name, "ms", "Limit (ms)", "Distance")
        with threadpool_limits(1, "blas"):
            for loss, factors in [*(("square", k) for k in options.factors), ("logit", 64)]:
                fits(matrix, loss, factors, options)
            searches(matrix, options)
        timers = {
            name: partial(epoch_seconds, RIR(num_threads=threads, random_state=0), matrix)
            for name, threads in (("one", 1), ("many", options.threads))
        }
        one, many = in_turns(2 * options.rounds, timers).values()
        print(f"\nAn epoch on {options.threads} threads is {one / many:.2f}x as fast as on one.\n")


if __name__ == "__main__":
    main()
