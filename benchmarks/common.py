"""What the speed benchmarks share. Every figure is a ratio to a peer that ran in the same loop."""

import argparse
import re
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from rir_plugin import read_interactions


def parser(description: str | None, data: bool = True) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    if data:
        arguments.add_argument("data", nargs="+", help="as for `rir benchmark`")
    arguments.add_argument("--threads", type=int, default=2)
    arguments.add_argument("--rounds", type=int, default=5, help="turns that each side gets")
    # implicit trains fastest with BLAS on one thread, and says so.
    threadpool_limits(1, "blas")
    warnings.filterwarnings("ignore", module="implicit")
    return arguments


def data_sets(names: list[str]) -> Iterator[tuple[str, csr_matrix]]:
    """A number such as 1e6 stands for so many generated events, ten to a user."""
    for name in names:
        source = name
        if re.fullmatch(r"[\d.]+e\d", name):
            # Imported late, since this module also runs against releases that lack the generator.
            from rir_plugin.experiments.synthetic import short_histories

            source = short_histories(int(float(name)))
        yield Path(name).stem, read_interactions(source).matrix.astype(np.float32)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def in_turns(
    rounds: int, timers: Mapping[str, Callable[[], float]], summary: Callable[..., Any] = np.median
) -> dict[str, float]:
    """Each timer's median, or other `summary`. They take turns, so a busy spell hits them all."""

    def turn(timer: Callable[[], float]) -> float:
        time.sleep(0.05)  # OpenMP's threads spin after a peer's turn, on the next one's cores
        return timer()

    results = [[turn(timer) for timer in timers.values()] for _ in range(rounds)]
    return dict(zip(timers, summary(results, axis=0).tolist(), strict=True))


def fit_seconds(build: Callable[[], Any], matrix: csr_matrix) -> float:
    return seconds(lambda: build().fit(matrix, show_progress=False))


def epoch_seconds(model: Any, matrix: csr_matrix) -> float:
    """The median epoch of a fit, for a model with implicit's callback."""
    times: list[float] = []
    model.fit(matrix, False, lambda epoch, elapsed, loss: times.append(elapsed))
    return float(np.median(times))


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def against(peer: float, ours: float, unit: float = 1e-3) -> str:
    return f"{peer / unit:,.{0 if peer / unit >= 20 else 2}f} ({peer / ours:.1f}x)"
