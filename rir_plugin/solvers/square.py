"""Alternating descent on the square loss."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..arrays.rows import Rows
from ..kernels import Plan
from ..kernels.arguments import Fixed, ItemWeights, UserResults
from ..runtime.locks import cached_property
from . import quantised, steps
from .basis import Basis, moments, padded_copy, rotate
from .objective import Users
from .problem import Problem

_RANDOM_LENGTH = 0.5  # that no row of a cold start exceeds


class SquareSolver:
    """The solver for the square loss. It owns padded factors, and changes them in place."""

    def __init__(
        self,
        problem: Problem,
        user_factors: NDArray,
        item_factors: NDArray,
        factors: int,
        plan: Plan,
        threads: int,
    ) -> None:
        self.problem = problem
        self.user_factors, self.item_factors = user_factors, item_factors
        self.factors, self.plan, self.threads = factors, plan, threads
        self.dtype = user_factors.dtype
        self.statistics = steps.zero_statistics(len(user_factors), self.dtype)
        # Added to each row's b. They rotate with the factors.
        self.user_linear_terms: NDArray | None = None
        self.item_linear_terms: NDArray | None = None
        self.start_basis: Basis | None = None  # of a cold start, which needs no rotation
        self.epochs = 0
        self.item_rows: Rows | None = None
        self._item_weights = ItemWeights(
            problem.negatives.weights, problem.objective.item_regularizations(problem.item_counts)
        )
        self._rotator: quantised.Rotator | None = None  # as long as the steps are quantised
        if quantised.suits(problem.users.rows, plan, factors, self.dtype):
            self._rotator = quantised.Rotator([user_factors, item_factors], factors, threads)

    def run(self, iterations: int, with_loss: bool) -> Iterator[float | None]:
        while self.epochs < iterations:
            yield self.epoch(self.epochs + 1 == iterations, with_loss)

    def epoch(self, last: bool = False, with_loss: bool = False) -> float | None:
        """Updates items, then users; after the `last`, users are what fold-in would make them."""
        self._begin_epoch()
        plan = steps.converging(self.factors, self.dtype) if last else self.plan
        return self.user_step(plan, with_loss)

    def ended_for(self, users: NDArray) -> "SquareSolver":
        """A copy with only these users, after a last epoch. They end as they would among all.

        This solver takes that epoch's item step, and can go on with `continued_solver`.
        """
        self._begin_epoch()
        ended, problem = copy.copy(self), self.problem
        chosen = Users(problem.users.rows.take(users), problem.users.weights[users])
        ended.problem, ended.statistics = replace(problem, users=chosen), self.statistics[users]
        ended.user_factors = padded_copy(self.user_factors[users], self.dtype)
        ended.item_factors = padded_copy(self.item_factors, self.dtype)
        ended.user_step(steps.converging(self.factors, self.dtype))
        return ended

    def _begin_epoch(self) -> None:
        if not self.epochs and self.start_basis:
            self._start_cold(self.start_basis)
        else:
            if not self.epochs:
                self.user_step(self.plan)
            self.item_step()
        self.epochs += 1

    def progress(self) -> dict[str, Any]:
        """What `resume` needs besides the factors and statistics, as JSON can hold it."""
        # Checkpoints say under the key coarse whether the steps are quantised.
        return {"epochs": self.epochs, "coarse": self._rotator is not None}

    def resume(self, progress: dict[str, Any]) -> None:
        """Goes on from a moment's factors and statistics, to an unbroken fit's bits."""
        self.epochs = progress["epochs"]
        if not progress.get("coarse", True):
            self._rotator = None

    def user_step(self, plan: Plan, with_loss: bool = False) -> float | None:
        weights = self.problem.negatives.weights
        items = self._rotated("user", (weights, weights), plan)._replace(weights=weights)
        losses = np.empty(len(self.statistics)) if with_loss else None
        self._update_users(UserResults(self.user_factors, self.statistics, losses), items, plan)
        if losses is None:
            return None
        norms = np.einsum("ij,ij->i", self.item_factors, self.item_factors)
        return float(losses.sum() + np.sum(self._item_weights.regularizations * norms) / 2)

    def item_step(self, plan: Plan | None = None) -> None:
        plan = plan or self.plan
        rows, weights, targets = self._item_inputs()
        steps.update_items(
            self.item_factors,
            rows,
            self._item_weights,
            self._rotated("item", (weights, targets), plan)._replace(weights=self.statistics),
            plan,
            self.threads,
            self.item_linear_terms,
        )

    def _start_cold(self, basis: Basis) -> None:
        """The first two half-steps. Quantised ones save a pass by starting each row at zero."""
        if not quantised.is_safe(basis, _RANDOM_LENGTH, self._least_regularizations["user"]):
            self._rotator = None
        plan = self.plan._replace(from_zero=self._rotator is not None)
        items = self._items_as_they_are(basis, _RANDOM_LENGTH / kernels.quantised.LONGEST)
        self._update_users(UserResults(self.user_factors, self.statistics), items, plan)
        self.item_step(plan)

    def _update_users(self, results: UserResults, items: Fixed, plan: Plan) -> None:
        users, objective = self.problem.users, self.problem.objective
        steps.square_users(
            results, users, items, objective, plan, self.threads, self.user_linear_terms
        )

    def _item_inputs(self) -> tuple[Rows, NDArray, NDArray]:
        """Each item's entries, and each user's weight and target for all items."""
        if self.item_rows is None:
            self.item_rows = self.problem.users.rows.transposed(self.threads)
        return self.item_rows, *steps.negative_entries(self.statistics)

    def _rotated(
        self, side: str, weights: tuple[NDArray | None, NDArray | None], plan: Plan
    ) -> Fixed:
        """Rotates both sides for a step on one, and returns the other."""
        moving, fixed = (self.user_factors, self.item_factors)[:: 1 if side == "user" else -1]
        terms = [t for t in (self.user_linear_terms, self.item_linear_terms) if t is not None]
        if self._rotator and not terms and plan.method == self.plan.method:
            least = self._least_regularizations[side]
            if rotated := self._rotator.rotated(fixed, weights, moving, least, plan):
                return rotated
            self._rotator = None
        basis = Basis.from_moments(moments(fixed, *weights, self.threads), self.factors, self.dtype)
        rotate([*terms, moving, fixed], basis.rotation, self.threads)
        return Fixed(fixed, basis, None)

    @cached_property
    def _least_regularizations(self) -> dict[str, float]:
        return {
            "user": quantised.least_of_users(self.problem.objective, self.problem.users.weights),
            "item": quantised.least_of_items(self._item_weights),
        }

    def _items_as_they_are(self, basis: Basis, unit: float) -> Fixed:
        """The unrotated items, with a copy in that `unit` for quantised steps."""
        rounded = (
            self._rotator.rotate(self.item_factors, None, unit) if self._rotator and unit else None
        )
        return Fixed(self.item_factors, basis, self.problem.negatives.weights, rounded)
