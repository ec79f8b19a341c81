"""Alternating descent on the logit loss, through its quadratic bound and sampled negatives."""

from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..data.rows import Rows
from ..kernels import Plan, sampling
from ..kernels.arguments import Fixed, UserResults
from ..kernels.threads import row_blocks, run
from . import steps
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
    """Each user step draws a sample, which the item step after it shares."""

    seed = 0
    entries: Rows  # the sample, with the item step's weight and target for values
    shared: NDArray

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

    def _update_users(self, results: UserResults, items: Fixed, plan: Plan) -> None:
        sample = self.sample(final=plan.tolerance > 0)
        entries = np.empty((len(sample.indices), 2), self.dtype)
        users, objective = self.problem.users, self.problem.objective
        self.shared = steps.logit_users(
            results, users, sample, items, objective, plan, self.threads, entries
        )
        self.entries = replace(sample, values=entries)

    def _item_inputs(self) -> tuple[Rows, NDArray, NDArray]:
        return self.entries.transposed(self.threads), self.shared[:, 0], self.shared[:, 1]
