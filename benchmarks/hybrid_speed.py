"""The default model beside implicit's ALS, each at its defaults: a whole fit, and top tens.

Our fit is all of `Recommender.fit` from a frame, and the peer's starts from a matrix. A number such
as 1e6 in place of a log generates one with so many events and short histories. It needs Linux.
"""

import re
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import against, in_turns, parser, print_header, print_row, seconds
from implicit.cpu.als import AlternatingLeastSquares
from single import latencies
from threadpoolctl import threadpool_limits

from rir_plugin import HybridRIR, Recommender
from rir_plugin.experiments.synthetic import short_histories
from rir_plugin.runtime.memory import return_freed_memory

_MOST_PAIRS = 500_000_000  # of items and of the users whose top tens stand for everyone's


def peak_gigabytes() -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1e6


def measure(
    name: str, log: pd.DataFrame | Path, threads: int, rounds: int, peer_epochs: int
) -> None:
    return_freed_memory()
    Path("/proc/self/clear_refs").write_text("5")  # which forgets the earlier peak
    shop = Recommender(HybridRIR(num_threads=threads))
    ours, peak = [seconds(lambda: shop.fit(log, False))], peak_gigabytes()
    matrix, theirs = shop.interactions.liked.astype(np.float32), []
    peer = AlternatingLeastSquares(64, iterations=peer_epochs, num_threads=threads)
    for number in range(rounds):
        peer.user_factors = peer.item_factors = None
        theirs.append(seconds(lambda: peer.fit(matrix, False)) * 15 / peer_epochs)
        ours += [seconds(lambda: shop.fit(log, False)) for _ in range(number > 0)]
    users = np.random.default_rng(0).permutation(matrix.shape[0])[: _MOST_PAIRS // matrix.shape[1]]
    few = np.resize(users, 2000).tolist()
    rows = [matrix[user] for user in few]

    def one(model: object, blas_threads: int) -> float:
        with threadpool_limits(blas_threads, "blas"):
            return float(np.median(latencies(lambda m, n: m.recommend(few[n], rows[n]), model)))

    def everyone(model: object, blas_threads: int) -> float:
        with threadpool_limits(blas_threads, "blas"):
            return seconds(lambda: model.recommend(users, matrix[users])) / len(users)

    cells = [
        f"{np.median(ours):.2f}",
        against(np.median(theirs), np.median(ours), 1),
        f"{peak:.2f}",
    ]
    for timer in (one, everyone):
        sides = {"ours": (shop.model, 1), "one": (peer, 1), "all": (peer, threads)}
        times = in_turns(rounds, {n: lambda s=s, t=timer: t(*s) for n, s in sides.items()})
        our_time = times.pop("ours")
        cells += [f"{our_time * 1e6:.0f}", against(min(times.values()), our_time, 1e-6)]
    print_row(name, f"{shop.summary['rows']:,}", f"{matrix.shape[1]:,}", *cells)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--peer-epochs", type=int, default=15, help="fewer are scaled up to 15")
    arguments.add_argument("--parquet", action="store_true", help="fit from a file, not a frame")
    options = arguments.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    titles = "Fit (s)", "implicit", "Peak GB", "One top ten (µs)", "implicit", "Each, of many"
    print_header("Data", "Events", "Items", *titles, "implicit")
    for name in options.data:
        is_file = Path(name).exists()
        log = pd.read_parquet(name) if is_file else short_histories(int(float(name)))
        title = Path(name).stem if is_file else "generated"
        with tempfile.TemporaryDirectory() as folder:
            if options.parquet:
                log.to_parquet(path := Path(folder, "log.parquet"))
                log = path
            measure(title, log, options.threads, options.rounds, options.peer_epochs)


if __name__ == "__main__":
    main()
