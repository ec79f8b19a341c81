"""What the baselines share: the fit loop, sampled negatives, and scores on a sparse pattern."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays.rows import Rows, SparseMatrix, checked_rows
from ...kernels import sampling
from ...models.factors import FactorModel
from ...models.trainer import Callback
from ...runtime.threads import even_blocks, run, thread_count
from ...settings import SEED, Settings, setting, whole

Report = Callable[[float], None]


@dataclass(eq=False, kw_only=True)
class Baseline(Settings, FactorModel, ABC):
    """The base of the papers' baselines, which train their factors in NumPy."""

    num_threads: int = setting(0, whole(0), "Threads, for the parts that can use several.")
    random_state: Any = setting(None, SEED, "Seed.")

    def fit(
        self,
        user_items: SparseMatrix,
        show_progress: bool = False,
        callback: Callback | None = None,
    ) -> None:
        epoch, started = 0, time.perf_counter()

        def report(loss: float) -> None:
            nonlocal epoch, started
            if callback:
                callback(epoch, time.perf_counter() - started, loss)
            epoch, started = epoch + 1, time.perf_counter()

        rows = checked_rows(user_items, "user_items")
        self._train(rows, np.random.default_rng(self.random_state), report)

    @abstractmethod
    def _train(self, rows: Rows, generator: np.random.Generator, report: Report) -> None:
        """Sets the factors, and then reports the objective, after each epoch."""


def with_negatives(rows: Rows, for_each: int, generator: np.random.Generator) -> Rows:
    """Each user's items with the value 1, then `for_each` times as many others with -1."""
    counts = rows.counts * (1 + for_each * (rows.counts < rows.columns))
    indptr = np.concatenate([[0], np.cumsum(counts)])
    items, values = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    seeds = generator.integers(2**64, size=len(rows), dtype=np.uint64)
    marks = np.full(rows.columns, -1, np.float32)
    sampling.draw(
        values, items, indptr, rows.block(slice(0, len(rows))), marks, rows.columns, seeds
    )
    return Rows(indptr, items, rows.columns, values)


def entry_scores(rows: Rows, users: NDArray, items: NDArray, threads: int) -> NDArray:
    owners, scores = rows.owners(), np.empty(len(rows.indices), users.dtype)

    def score(block: slice) -> None:
        pairs = users.take(owners[block], 0), items.take(rows.indices[block], 0)
        np.einsum("ij,ij->i", *pairs, out=scores[block])

    run(score, even_blocks(len(scores), 4096), thread_count(threads))
    return scores


def factor_gradients(
    rows: Rows, slopes: NDArray, users: NDArray, items: NDArray
) -> tuple[NDArray, NDArray]:
    """The gradients of both sides' factors, from a loss's derivative in each score."""
    matrix = replace(rows, values=slopes.astype(users.dtype)).to_scipy()
    return matrix @ items, matrix.T @ users


def signs(values: NDArray) -> NDArray[np.float32]:
    return np.where(values < 0, np.float32(-1), np.float32(1))
