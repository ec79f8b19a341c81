"""Alternating descent on the logit loss, through its quadratic bound and sampled negatives."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..arrays.rows import Rows
from ..kernels import Plan, sampling
from ..kernels.arguments import Fixed, UserResults
from ..runtime.threads import row_blocks, run
from . import steps
from .basis import Basis
from .objective import Objective, Users
from .square import SquareSolver

# A user solved to the end on a handful of negatives would fit their noise.
_LEAST_FINAL_NEGATIVES = 64


def draw_sample(
    objective: Objective,
    users: Users,
    negative_weights: NDArray | None,
    item_count: int,
    dtype: DTypeLike,
    threads: int,
    seeds: NDArray[np.uint64] | None = None,
) -> Rows:
    """Each user's positives, then its negatives. Without seeds, the sample that fold-in uses."""
    rows = users.rows
    negatives = rows.counts
    if seeds is None:
        negatives = np.maximum(negatives, _LEAST_FINAL_NEGATIVES)
        seeds = np.empty(len(rows), np.uint64)
        sampling.seed_from_rows(rows.indptr, rows.indices, seeds)
    indptr = np.concatenate(
        [[0], np.cumsum((rows.counts + negatives) * (users.weights["positives"] > 0))]
    )
    sample, importances = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], dtype)

    def draw(block: slice) -> None:
        sampling.draw(
            importances,
            sample,
            indptr[block.start : block.stop + 1],
            rows.block(block, with_values=True),
            negative_weights,
            item_count,
            seeds[block],
            objective.pair_block,
        )

    run(draw, row_blocks(indptr, threads), threads)
    return Rows(indptr, sample, item_count, importances)


class LogitSolver(SquareSolver):
    """The solver for the logit loss. A user step draws the sample for the next item step."""

    seed = 0
    entries: Rows  # the sample, with the item step's weight and target for values
    shared: NDArray
    _total: NDArray  # of the items, as the last user step saw them
    _unit: float  # of their copy, if it had one

    def sample(self, final: bool) -> Rows:
        generator = np.random.default_rng([self.seed, self.epochs])
        seeds = (
            None if final else generator.integers(2**64, size=len(self.statistics), dtype=np.uint64)
        )
        users, weights = self.problem.users, self.problem.negatives.weights
        return draw_sample(
            self.problem.objective,
            users,
            weights,
            len(self.item_factors),
            self.dtype,
            self.threads,
            seeds,
        )

    def progress(self) -> dict[str, Any]:
        return super().progress() | {"item_total": self._total.tolist(), "item_unit": self._unit}

    def resume(self, progress: dict[str, Any]) -> None:
        """Draws and weighs the last sample again."""
        super().resume(progress)
        total = np.array(progress["item_total"], self.dtype).reshape(self.item_factors.shape[1])
        basis = Basis.unrotated(0, total, self.problem.negatives.total, self.factors)
        items = self._items_as_they_are(basis, progress.get("item_unit", 0))
        stay = self.plan._replace(steps=0) if items.copy else steps.STAY
        self._update_users(UserResults(self.user_factors, self.statistics), items, stay)

    def _update_users(self, results: UserResults, items: Fixed, plan: Plan) -> None:
        self._total, self._unit = items.basis.total, items.copy.unit if items.copy else 0.0
        sample = self.sample(final=plan.tolerance > 0)
        entries = np.empty((len(sample.indices), 2), self.dtype)
        users, objective = self.problem.users, self.problem.objective
        self.shared = steps.logit_users(
            results, users, sample, items, objective, plan, self.threads, entries
        )
        self.entries = replace(sample, values=entries)

    def _item_inputs(self) -> tuple[Rows, NDArray, NDArray]:
        return self.entries.transposed(self.threads), self.shared[:, 0], self.shared[:, 1]
