"""Microseconds for one request at a time, beside implicit's ALS holding the same factors.

With the data "generated", the fit is on a million items. implicit gets its faster BLAS setting.
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from common import data_sets, parser, print_header, print_row, seconds
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from rir_plugin import RIR, Recommender
from rir_plugin.experiments.synthetic import power_law_matrix

Call = Callable[[Any, int], object]  # of a model, for the request of that number
REQUESTS, SECONDS_A_TURN = 2000, 0.3


def latencies(call: Call, model: Any) -> list[float]:
    seconds_each, end = [], time.perf_counter() + SECONDS_A_TURN
    for number in range(REQUESTS):
        started = time.perf_counter()
        call(model, number)
        seconds_each.append(time.perf_counter() - started)
        if started > end and number > 20:
            break
    return seconds_each


def per_second(call: Call, model: Any, threads: int) -> float:
    with ThreadPoolExecutor(threads) as pool:
        started = time.perf_counter()
        done = sum(map(len, pool.map(lambda _: latencies(call, model), range(threads))))
        return done / (time.perf_counter() - started)


def compare(name: str, call: Call, ours: RIR, theirs: Any, options: argparse.Namespace) -> None:
    sides = [(ours, 1), (theirs, 1), (theirs, options.threads)]
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(options.rounds):
        for timings, (model, blas_threads) in zip(times, sides, strict=True):
            time.sleep(0.15)  # BLAS's threads spin after a turn
            with threadpool_limits(blas_threads, "blas"):
                timings += latencies(call, model)
    our_times, *peers = (np.percentile(timings, [50, 99]) * 1e6 for timings in times)
    peer = min(peers, key=lambda pair: pair[0])
    time.sleep(0.15)
    rates = (f"{per_second(call, model, options.threads):,.0f}" for model in (ours, theirs))
    cells = (f"{value:,.0f}" for value in (*our_times, *peer))
    print_row(name, *cells, f"{peer[0] / our_times[0]:.1f}x", *rates)


def measure(matrix: csr_matrix, options: argparse.Namespace) -> None:
    ours = RIR(num_threads=options.threads, random_state=0)
    ours.fit(matrix, show_progress=False)
    theirs = AlternatingLeastSquares(64, num_threads=options.threads)
    # Ours are read-only, which implicit's fold-in refuses.
    theirs.user_factors, theirs.item_factors = ours.user_factors.copy(), ours.item_factors.copy()
    generator, item_count = np.random.default_rng(0), matrix.shape[1]
    users = generator.integers(matrix.shape[0], size=REQUESTS).tolist()
    items = generator.choice(np.unique(matrix.indices), REQUESTS).tolist()
    rows: dict[Any, list[csr_matrix]] = {}
    most, few = (np.flatnonzero(generator.random(item_count) < share) for share in (0.8, 0.01))
    calls: dict[str, Call] = {
        "recommend": lambda m, n: m.recommend(users[n], rows[m][n]),
        "items=, 80%": lambda m, n: m.recommend(users[n], rows[m][n], items=most),
        "items=, 1%": lambda m, n: m.recommend(users[n], rows[m][n], items=few),
        "similar_items": lambda m, n: m.similar_items(items[n]),
        "recalculate_user": lambda m, n: m.recommend(0, rows[m][n], recalculate_user=True),
    }
    rows[ours] = [matrix[user] for user in users]
    ours.recommend(users[:2], matrix[users[:2]])
    tracemalloc.start()
    builds = [seconds(lambda c=calls[c]: c(ours, 0)) for c in ("recommend", "similar_items")]
    share = tracemalloc.get_traced_memory()[0] / theirs.item_factors.nbytes
    tracemalloc.stop()
    print(f"The first recommend and similar_items take {builds[0]:.3f} and {builds[1]:.3f} s,")
    print(f"and together add {share:.0%} to the item factors' memory.")
    print_header(
        *("Call", "Median", "99th", "implicit: median", "99th", "Ratio"),
        *(f"A second, on {options.threads} threads", "implicit"),
    )
    for name, call in calls.items():
        rows[theirs] = [row.copy() for row in rows[ours]]  # with items=, it changes them
        compare(name, call, ours, theirs, options)

    with_ids, names = Recommender.from_fitted(ours, matrix), list(map(str, users))
    pair = calls["recommend"], lambda _, n: with_ids.recommend_one(names[n])
    turns = [[np.median(latencies(c, ours)) for c in pair] for _ in range(options.rounds)]
    print(f"Recommender.recommend_one adds {np.diff(np.median(turns, axis=0))[0] * 1e6:.0f} µs.\n")


def main() -> None:
    options = parser(__doc__).parse_args()
    for name in options.data:
        print(name)
        if name == "generated":
            measure(power_law_matrix(200_000, 1_000_000, 10_000_000), options)
        else:
            measure(next(data_sets([name]))[1], options)


if __name__ == "__main__":
    main()
