"""A training matrix with its weights, and what "auto" means for it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..arrays.rows import Rows
from .objective import Negatives, Objective, Users
from .settings import RIRSettings


class Strengths(NamedTuple):
    """A number for each of the two penalties."""

    rir_weight: float
    regularization: float


_SQUARE_SHARES = Strengths(rir_weight=0.7, regularization=0.37)


@dataclass(frozen=True)
class Problem:
    """What a solver minimises: an objective, with its users' rows and weights."""

    objective: Objective
    users: Users
    item_counts: NDArray[np.int64]
    negatives: Negatives

    @classmethod
    def from_objective(cls, rows: Rows, objective: Objective, dtype: DTypeLike) -> "Problem":
        item_counts = rows.column_counts()
        objective = objective.scaled_to(rows, item_counts)
        negatives = Negatives.from_counts(objective, item_counts, dtype)
        users = objective.users(rows, item_counts, negatives, dtype)
        return cls(objective, users, item_counts, negatives)

    @classmethod
    def from_settings(cls, rows: Rows, settings: RIRSettings) -> "Problem":
        problem = cls.from_objective(rows, Objective.shaped_by(settings), settings.dtype)
        units, shares = problem.units(), problem._auto_shares()
        return problem.under(with_strengths(problem.objective, settings, units, shares))

    def _auto_shares(self) -> Strengths:
        """What "auto" is in `units`, as chosen on validation data (docs/method.md)."""
        interactions = float(self.item_counts.sum())
        if self.objective.loss == "square" or not interactions:
            return _SQUARE_SHARES
        # The chance that a user has the item of a random interaction. Where it is high, sampled
        # negatives are often items that the user would like, and more of both penalties helps.
        users = np.count_nonzero(self.users.rows.counts)
        overlap = float(np.sum(self.item_counts.astype(np.float64) ** 2)) / interactions / users
        short_histories = max(1.0, 20 * users / interactions)
        return Strengths(
            rir_weight=2 * overlap**0.8 * short_histories,
            regularization=0.3 * overlap**0.25 * short_histories**0.5,
        )

    def under(self, objective: Objective) -> "Problem":
        """The problem with other strengths or another margin, on which no weight depends."""
        return replace(self, objective=objective)

    def units(self) -> Strengths:
        return units_from(unit_sums(self.objective, self.users), np.count_nonzero(self.item_counts))


def unit_sums(objective: Objective, users: Users) -> NDArray[np.float64]:
    """What `units_from` needs. Those of several blocks of users add up."""
    paired = users.weights["positives"] > 0
    weights, counts = users.weights.compress(paired), users.rows.counts[paired]
    negatives = weights["negatives"]
    compared = counts if objective.loss == "logit" else negatives
    row_norms = weights["pair"] * compared * weights["positives"] / np.sqrt(counts)
    pair_size = np.sum(row_norms / np.sqrt(negatives))
    regulariser_size = np.sum(weights["negative_pair"] * negatives)
    return np.array([pair_size, regulariser_size, row_norms.sum(), len(weights)])


def units_from(sums: NDArray[np.float64], items: int | np.integer) -> Strengths:
    """The natural sizes of rir_weight and regularization for some data and normalisation.

    The first balances the regulariser against the pairs. The second is about the largest
    singular value that noise alone gives the gradient at zero: L2 removes what lies below it.
    """
    pair_size, regulariser_size, row_norms, users = sums
    if not users:
        return Strengths(1.0, 1.0)
    return Strengths(
        rir_weight=float(pair_size / regulariser_size),
        regularization=float(row_norms / users * (1 + np.sqrt(users / items))),
    )


def given_or(given: float | str, auto: float) -> float:
    return float(auto if given == "auto" else given)


def with_strengths(
    objective: Objective,
    settings: RIRSettings,
    units: Strengths,
    shares: Strengths = _SQUARE_SHARES,
) -> Objective:
    """The objective with the settings' strengths, where "auto" is a share of a unit."""
    regularization = given_or(settings.regularization, shares.regularization * units.regularization)
    return replace(
        objective,
        rir_weight=given_or(settings.rir_weight, shares.rir_weight * units.rir_weight),
        user_regularization=regularization,
        item_regularization=regularization,
    )
