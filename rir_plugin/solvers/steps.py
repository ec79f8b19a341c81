"""Half-steps on many rows, spread over threads. Training and fold-in share them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import kernels
from ..data.rows import Rows
from ..kernels import Method, Plan
from ..kernels.threads import row_blocks, run
from .basis import Basis, part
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


class Fixed(NamedTuple):
    """The side that a half-step holds still: the rows that it reads, already in `basis`."""

    factors: NDArray
    basis: Basis
    weights: NDArray | None  # for items their negative weights; for users their terms


@dataclass
class UserResults:
    """Arrays that a user step fills; those left as None are not computed."""

    factors: NDArray  # also where it starts
    terms: NDArray
    losses: NDArray[np.float64] | None = None
    matrices: NDArray | None = None


def square_users(
    results: UserResults,
    users: Users,
    items: Fixed,
    objective: Objective,
    plan: Plan,
    threads: int,
    pulls: NDArray | None = None,
) -> None:
    rows = users.rows

    def update(block: slice) -> None:
        kernels.square.update_users(
            results.factors[block],
            results.terms[block],
            part(results.losses, block),
            part(results.matrices, block),
            rows.offsets(block),
            rows.indices,
            rows.values,
            users.weights[block],
            part(pulls, block),
            items.weights,
            items.factors,
            *items.basis.arguments,
            objective.user_regularization,
            objective.margin,
            plan,
        )

    run(update, row_blocks(rows.indptr, threads), threads)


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
    assert sample.values is not None
    counts, importances = users.rows.counts, sample.values
    shared = np.empty((len(counts), 2), results.factors.dtype)

    def update(block: slice) -> None:
        kernels.logit.update_users(
            results.factors[block],
            results.terms[block],
            shared[block],
            entries,
            part(results.losses, block),
            part(results.matrices, block),
            sample.offsets(block),
            sample.indices,
            importances,
            counts[block],
            users.weights[block],
            items.weights,
            items.factors,
            *items.basis.arguments,
            objective.user_regularization,
            plan,
        )

    run(update, row_blocks(sample.indptr, threads), threads)
    return shared


def update_items(
    factors: NDArray,
    rows: Rows,
    negative_weights: NDArray | None,
    regularizations: NDArray[np.float64],
    users: Fixed,
    plan: Plan,
    threads: int,
    pulls: NDArray | None = None,
) -> None:
    """The values of `rows` are confidences or, with two columns, ready weights and targets."""
    ready = rows.values is not None and rows.values.ndim == 2

    def update(block: slice) -> None:
        kernels.square.update_items(
            factors[block],
            rows.offsets(block),
            rows.indices,
            None if ready else rows.values,
            rows.values if ready else None,
            part(negative_weights, block),
            regularizations[block],
            part(pulls, block),
            users.weights,
            users.factors,
            *users.basis.arguments,
            plan,
        )

    run(update, row_blocks(rows.indptr, threads), threads)
