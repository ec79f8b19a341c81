"""Half-steps on many rows, spread over threads. Training and fold-in share them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import kernels
from ..arrays.rows import Rows
from ..kernels.arguments import (
    Fixed,
    ItemWeights,
    Method,
    Plan,
    SampleResults,
    Statistic,
    UserResults,
)
from ..runtime.threads import row_blocks, run
from .basis import part
from .objective import Objective, Users

_NUMBERS_A_CALL = 1 << 28  # read by each thread
_QUANTISED_TOLERANCE = 1e-4  # about the error of a quantised Gram matrix

STAY = Plan(Method.STAY)
PLANS = {
    "als": Plan(Method.EXACT),
    "cd": Plan(Method.COORDINATES),
    "cg": Plan(Method.GRADIENTS, steps=1),
}


def converging(factors: int, dtype: DTypeLike) -> Plan:
    """A plan that solves a row to about the accuracy that its type allows."""
    return Plan(Method.GRADIENTS, 2 * factors + 10, 1e-5 if dtype == np.float32 else 1e-11)


def zero_statistics(users: int, dtype: DTypeLike) -> NDArray:
    return np.zeros((users, len(Statistic)), dtype)


def negative_entries(statistics: NDArray) -> tuple[NDArray, NDArray]:
    """Each user's weight and target on an item that it lacks."""
    return statistics[:, Statistic.NEGATIVE_WEIGHT], statistics[:, Statistic.NEGATIVE_TARGET]


def _results_of(results: UserResults, block: slice) -> UserResults:
    return UserResults._make(part(array, block) for array in results)


def _spread(update: Callable[[slice], None], rows: Rows, fixed: Fixed, threads: int) -> None:
    if not fixed.copy:
        run(update, row_blocks(rows.indptr, threads), threads)
        return
    # A quantised kernel spreads its own work. It gets a part at a time, for the sake of Ctrl-C.
    size = threads * _NUMBERS_A_CALL // fixed.factors.shape[1]
    marks = rows.indptr.searchsorted(np.arange(size, len(rows.indices), size))
    edges = list(dict.fromkeys([0, *marks.tolist(), len(rows)]))
    run(update, list(map(slice, edges, edges[1:])), 1)


def square_users(
    results: UserResults,
    users: Users,
    items: Fixed,
    objective: Objective,
    plan: Plan,
    threads: int,
    linear_terms: NDArray | None = None,
) -> None:
    kernel = kernels.quantised if items.copy else kernels.square
    if items.copy and plan.tolerance:
        plan = plan._replace(tolerance=max(plan.tolerance, _QUANTISED_TOLERANCE))

    def update(block: slice) -> None:
        kernel.update_users(
            results.factors[block],
            _results_of(results, block),
            users.rows.block(block, with_values=True),
            users.weights[block],
            part(linear_terms, block),
            items,
            objective,
            plan,
        )

    _spread(update, users.rows, items, threads)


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
    """Runs a logit user step. Returns the regulariser's weight and target for each user."""
    counts = users.rows.counts
    shared = np.empty((len(counts), 2), results.factors.dtype)

    if items.copy and plan.tolerance:  # Newton's method reads floats
        items, plan = items._replace(copy=None), plan._replace(tolerance=_QUANTISED_TOLERANCE)
    kernel = kernels.quantised.update_logit_users if items.copy else kernels.logit.update_users

    def update(block: slice) -> None:
        kernel(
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

    _spread(update, sample, items, threads)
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
    """Runs an item step. `rows` holds confidences or, in two columns, weights and targets."""
    ready = rows.values is not None and rows.values.ndim == 2

    kernel = kernels.quantised if users.copy else kernels.square

    def update(block: slice) -> None:
        kernel.update_items(
            factors[block],
            rows.block(block, with_values=not ready),
            rows.values if ready else None,
            ItemWeights(part(weights.negative_weights, block), weights.regularizations[block]),
            part(linear_terms, block),
            users,
            plan,
        )

    _spread(update, rows, users, threads)
