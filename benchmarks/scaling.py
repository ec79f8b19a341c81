"""A default fit on generated power-law data, each in a fresh process: best time and peak memory."""

import multiprocessing
import resource
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import fit_seconds, in_turns, parser, print_header, print_row
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import load_npz, save_npz
from threadpoolctl import threadpool_limits

from rir_plugin import RIR
from rir_plugin.experiments.synthetic import power_law_matrix

SHAPES = {
    "small": (30_000, 20_000, 2_000_000),
    "denser": (30_000, 20_000, 20_000_000),
    "larger": (300_000, 200_000, 20_000_000),
    "netflix": (464_000, 17_800, 100_000_000),
}


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6  # Linux counts KiB


def generate(path: Path, shape: tuple[int, int, int]) -> None:
    save_npz(path, power_law_matrix(*shape), compressed=False)


def measure(path: Path, kind: Any, threads: int, rounds: int) -> tuple[float, float, float]:
    """Seconds, the rise in peak memory from loading on, and the size of matrix plus factors."""
    threadpool_limits(1, "blas")
    before = peak_megabytes()
    matrix = load_npz(path)
    timer = partial(fit_seconds, partial(kind, 64, num_threads=threads), matrix)
    time = in_turns(rounds, {"fit": timer}, np.min)["fit"]
    needed = matrix.data.nbytes + matrix.indices.nbytes + sum(matrix.shape) * 64 * 4
    return time, peak_megabytes() - before, needed / 1e6


def in_new_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def main() -> None:
    arguments = parser(__doc__, data=False)
    arguments.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES)[:3])
    arguments.add_argument("--peer-epochs", type=int, help="also time implicit's ALS, for so many")
    options = arguments.parse_args()
    print_header("Users, items, interactions", "Fit (s)", "Peak (MB)", "implicit's ALS (s)")
    times = []
    for name in options.shapes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "matrix.npz")
            in_new_process(generate, path, SHAPES[name])
            time, peak, needed = in_new_process(measure, path, RIR, options.threads, options.rounds)
            peer = "not run"
            if options.peer_epochs:
                als = partial(AlternatingLeastSquares, iterations=options.peer_epochs)
                theirs = in_new_process(measure, path, als, options.threads, 1)[0]
                peer = f"{theirs:.1f} ({theirs / time:.1f}x)"
        times.append(time)
        print_row(
            " x ".join(f"{size:,}" for size in SHAPES[name]),
            f"{time:.2f} ({time / times[0]:.1f}x the first)",
            f"{peak:,.0f} ({peak / needed:.1f}x matrix and factors)",
            peer,
        )


if __name__ == "__main__":
    main()
