"""Half-steps on many rows, spread over threads. Training and fold-in share them."""

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import kernels
from ..data.rows import Rows
from ..kernels.arguments import (
    Fixed,
    ItemWeights,
    Method,
    Plan,
    SampleResults,
    Statistic,
    UserResults,
)
from ..kernels.threads import row_blocks, run
from .basis import part
from .objective import Objective, Users

STAY = Plan(Method.STAY)
PLANS = {
    "als": Plan(Method.EXACT),
    "cd": Plan(Method.COORDINATES),
    "cg": Plan(Method.GRADIENTS, steps=1),
}


def converging(factors: int, dtype: DTypeLike) -> Plan:
    """Solves a row to about the accuracy that its type allows."""
    return Plan(Method.GRADIENTS, 2 * factors + 10, 1e-5 if dtype == np.float32 else 1e-11)


def zero_statistics(users: int, dtype: DTypeLike) -> NDArray:
    return np.zeros((users, len(Statistic)), dtype)


def negative_entries(statistics: NDArray) -> tuple[NDArray, NDArray]:
    """Each user's weight and target on an item that it lacks."""
    return statistics[:, Statistic.NEGATIVE_WEIGHT], statistics[:, Statistic.NEGATIVE_TARGET]


def _results_of(results: UserResults, block: slice) -> UserResults:
    return UserResults._make(part(array, block) for array in results)


def square_users(
    results: UserResults,
    users: Users,
    items: Fixed,
    objective: Objective,
    plan: Plan,
    threads: int,
    linear_terms: NDArray | None = None,
) -> None:
    def update(block: slice) -> None:
        kernels.square.update_users(
            results.factors[block],
            _results_of(results, block),
            users.rows.block(block, with_values=True),
            users.weights[block],
            part(linear_terms, block),
            items,
            objective,
            plan,
        )

    run(update, row_blocks(users.rows.indptr, threads), threads)


def logit_users(
    results: UserResults,
    users: Users,
    sample: Rows,
    items: Fixed,
    objective: Objective,
    plan: Plan,
    threads: int,
    entries: NDArray | None = None,
) -> NDArray:
    """Returns the regulariser's weight and target for each user."""
    counts = users.rows.counts
    shared = np.empty((len(counts), 2), results.factors.dtype)

    def update(block: slice) -> None:
        kernels.logit.update_users(
            results.factors[block],
            _results_of(results, block),
            SampleResults(shared[block], entries),
            sample.block(block, with_values=True),
            counts[block],
            users.weights[block],
            items,
            objective,
            plan,
        )

    run(update, row_blocks(sample.indptr, threads), threads)
    return shared


def update_items(
    factors: NDArray,
    rows: Rows,
    weights: ItemWeights,
    users: Fixed,
    plan: Plan,
    threads: int,
    linear_terms: NDArray | None = None,
) -> None:
    """The values of `rows` are confidences or, with two columns, ready weights and targets."""
    ready = rows.values is not None and rows.values.ndim == 2

    def update(block: slice) -> None:
        kernels.square.update_items(
            factors[block],
            rows.block(block, with_values=not ready),
            rows.values if ready else None,
            ItemWeights(part(weights.negative_weights, block), weights.regularizations[block]),
            part(linear_terms, block),
            users,
            plan,
        )

    run(update, row_blocks(rows.indptr, threads), threads)
