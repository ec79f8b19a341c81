"""Solves for new rows against a trained other side, touching only the rows that they name."""

from typing import NamedTuple

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from ..arrays.bits import Unpacking
from ..arrays.patched import Matrix
from ..arrays.rows import Rows
from ..kernels.arguments import Fixed, ItemWeights, UserResults
from ..runtime.threads import single_threaded_blas
from . import steps
from .basis import Basis, Moments, moments, padded_copy, padded_zeros, part, rotate
from .logit import draw_sample
from .objective import Negatives, Objective, Users


def _gather(
    rows: Rows, factors: Matrix | Unpacking, weights: Matrix | None, basis: Basis, threads: int
) -> tuple[Rows, Fixed]:
    """The rows of `factors` that `rows` names, rotated to `basis`, and `rows` pointing at them."""
    rows, named = rows.compacted()
    gathered = padded_copy(factors[named], factors.dtype)
    rotate([gathered], basis.rotation, threads)
    return rows, Fixed(gathered, basis, part(weights, named))


def _rotated_back(factors: NDArray, basis: Basis, threads: int) -> NDArray:
    rotate([factors], np.ascontiguousarray(basis.rotation.T), threads)
    return np.ascontiguousarray(factors[:, : basis.factors])


def item_moments(
    objective: Objective, factors: Matrix | Unpacking, counts: NDArray, threads: int
) -> Moments:
    weights = objective.negative_weights(counts, factors.dtype)
    return moments(factors, weights, weights, threads)


def user_moments(factors: Matrix, statistics: Matrix, threads: int) -> Moments:
    return moments(factors, *steps.negative_entries(np.asarray(statistics)), threads)


class FoldedUsers(NamedTuple):
    """The factors of users who were folded in, and their statistics for an item step."""

    factors: NDArray
    statistics: NDArray


class UserFoldIn:
    """Solves users from their items, against fixed item factors."""

    def __init__(
        self,
        objective: Objective,
        item_factors: Matrix | Unpacking,
        item_counts: NDArray,
        threads: int,
        sums: Moments | None = None,
    ) -> None:
        self.objective, self.item_factors, self.item_counts = objective, item_factors, item_counts
        self.dtype = item_factors.dtype
        self.negatives = Negatives.from_counts(objective, item_counts, self.dtype)
        sums = sums or item_moments(objective, item_factors, item_counts, threads)
        self.basis = Basis.from_moments(sums, item_factors.shape[1], self.dtype)
        self._by_count: dict[int, NDArray[np.void]] = {}  # one user's weights, where that decides

    def solve(self, rows: Rows, threads: int) -> FoldedUsers:
        results = self._solve(self._users(rows), threads)
        return FoldedUsers(_rotated_back(results.factors, self.basis, threads), results.statistics)

    def shares(self, row: Rows) -> NDArray[np.float64]:
        """The contribution of each of one user's items: vectors that add up to the user's.

        That vector solves A p = b, and b is a sum over the items of a weight times the item's
        vector less the mean negative.
        """
        user, factors = self._users(row), self.basis.factors
        of_user = user.weights[0]
        if not of_user["positives"]:
            return np.zeros((len(row.indices), factors))
        results = self._solve(user, threads=1, with_matrix=True)
        assert results.matrices is not None
        upper = np.triu(results.matrices[0, :factors, :factors]).astype(np.float64)
        count = len(row.indices)
        confidences = np.ones(count) if user.rows.values is None else user.rows.values
        logit = self.objective.loss == "logit"
        compared = count / 2 if logit else of_user["negatives"] * self.objective.margin
        weights = confidences * of_user["pair"] * compared
        rotation = self.basis.rotation[:factors, :factors].astype(np.float64)
        with single_threaded_blas():
            inverse = scipy.linalg.pinvh(upper, lower=False)
            shares = (self.item_factors[row.indices] @ rotation * weights[:, None]) @ inverse
            negatives = shares.sum(axis=0) - results.factors[0, :factors]
            return (shares - np.outer(weights / weights.sum(), negatives)) @ rotation.T

    def _users(self, rows: Rows) -> Users:
        if len(rows) == 1 and (weights := self._by_count.get(len(rows.indices))) is not None:
            return Users(Rows(rows.indptr, rows.indices, rows.columns), weights)
        users = self.objective.users(rows, self.item_counts, self.negatives, self.dtype)
        if len(rows) == 1 and users.rows.values is None and self.negatives.weights is None:
            self._by_count[len(rows.indices)] = users.weights
        return users

    def _solve(self, users: Users, threads: int, with_matrix: bool = False) -> UserResults:
        count, weights = len(users.rows), self.negatives.weights
        factors = padded_zeros(count, self.basis.factors, self.dtype)
        matrices = (
            np.zeros((count, *self.basis.rotation.shape), self.dtype) if with_matrix else None
        )
        results = UserResults(factors, steps.zero_statistics(count, self.dtype), None, matrices)
        plan = steps.converging(self.basis.factors, self.dtype)
        if self.objective.loss == "logit":
            sample = draw_sample(
                self.objective, users, weights, len(self.item_factors), self.dtype, threads
            )
            sample, items = _gather(sample, self.item_factors, weights, self.basis, threads)
            steps.logit_users(results, users, sample, items, self.objective, plan, threads)
        else:
            rows, items = _gather(users.rows, self.item_factors, weights, self.basis, threads)
            users = Users(rows, users.weights)
            steps.square_users(results, users, items, self.objective, plan, threads)
        return results


class ItemFoldIn:
    """Solves items from their users, against fixed user factors."""

    def __init__(
        self,
        objective: Objective,
        user_factors: Matrix,
        statistics: Matrix,
        threads: int,
        sums: Moments | None = None,
    ) -> None:
        self.objective, self.user_factors, self.statistics = objective, user_factors, statistics
        sums = sums or user_moments(user_factors, statistics, threads)
        self.basis = Basis.from_moments(sums, user_factors.shape[1], user_factors.dtype)

    def solve(self, rows: Rows, threads: int) -> NDArray:
        """The items' factors. `rows` has the users of each item."""
        objective, dtype, counts = self.objective, self.user_factors.dtype, rows.counts
        rows = objective.with_confidences(rows, rows.owners(), counts, dtype)
        rows, users = _gather(rows, self.user_factors, self.statistics, self.basis, threads)
        factors = padded_zeros(len(rows), self.basis.factors, dtype)
        steps.update_items(
            factors,
            rows,
            ItemWeights(
                objective.negative_weights(counts, dtype), objective.item_regularizations(counts)
            ),
            users,
            steps.converging(self.basis.factors, dtype),
            threads,
        )
        return _rotated_back(factors, self.basis, threads)
