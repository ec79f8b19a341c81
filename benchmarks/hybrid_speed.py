"""HybridRIR beside implicit's ALS, each at its defaults: a whole fit, and one top ten.

With the data "generated", the log has a million events of Gowalla's shape, at random times.
"""

import numpy as np
import pandas as pd
from common import against, in_turns, parser, print_header, print_row, seconds
from implicit.cpu.als import AlternatingLeastSquares
from single import latencies
from threadpoolctl import threadpool_limits

from rir_plugin import Events, HybridRIR, read_events
from rir_plugin.experiments.synthetic import power_law_matrix


def generated() -> Events:
    pairs, generator = power_law_matrix(30_000, 40_000, 800_000).tocoo(), np.random.default_rng(0)
    rows = np.append(np.arange(pairs.nnz), generator.integers(pairs.nnz, size=10**6 - pairs.nnz))
    times = np.sort(generator.random(len(rows)))
    generator.shuffle(rows)
    return read_events(
        pd.DataFrame({"user": pairs.row[rows], "item": pairs.col[rows], "time": times})
    )


def measure(name: str, events: Events, threads: int, rounds: int) -> None:
    matrix = events.to_interactions(keep_ids=True).matrix.astype(np.float32)
    ours, theirs = HybridRIR(num_threads=threads), AlternatingLeastSquares(num_threads=threads)
    fits = in_turns(
        rounds,
        {
            "ours": lambda: seconds(lambda: ours.fit(matrix, events=events)),
            "theirs": lambda: seconds(lambda: theirs.fit(matrix, show_progress=False)),
        },
    )
    users = np.random.default_rng(0).integers(matrix.shape[0], size=2000).tolist()
    rows = [matrix[user] for user in users]

    def request(model: object, blas_threads: int) -> float:
        with threadpool_limits(blas_threads, "blas"):
            return float(np.median(latencies(lambda m, n: m.recommend(users[n], rows[n]), model)))

    timers = {"one": lambda: request(theirs, 1), "ours": lambda: request(ours, 1)}
    times = in_turns(rounds, timers | {"all": lambda: request(theirs, threads)})
    our_seconds = times.pop("ours")
    cells = (
        f"{fits['ours']:.2f}",
        against(fits["theirs"], fits["ours"], 1),
        f"{our_seconds * 1e6:.0f}",
    )
    print_row(name, f"{len(events):,}", *cells, against(min(times.values()), our_seconds, 1e-6))


def main() -> None:
    options = parser(__doc__).parse_args()
    print_header("Data", "Events", "Fit (s)", "implicit", "A top ten (µs)", "implicit")
    for name in options.data:
        events = generated() if name == "generated" else read_events(name)
        measure(name.rpartition("/")[2], events, options.threads, options.rounds)


if __name__ == "__main__":
    main()
