"""Alternating descent on the square loss."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.rows import Rows
from ..kernels import Plan
from ..kernels.arguments import Fixed, ItemWeights, UserResults
from . import steps
from .basis import Basis, Moments, moments, rotate
from .problem import Problem


class SquareSolver:
    """Owns the padded factors that it is given, and changes them in place."""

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
        # Added to each row's b. They turn with the factors.
        self.user_linear_terms: NDArray | None = None
        self.item_linear_terms: NDArray | None = None
        self.start_basis: Basis | None = None  # of a cold start, which needs no turn
        self.epochs = 0
        self._item_total = np.zeros(item_factors.shape[1], self.dtype)
        self._item_rows: Rows | None = None
        self._regularizations = problem.objective.item_regularizations(problem.item_counts)

    def run(self, iterations: int, with_loss: bool) -> Iterator[float | None]:
        while self.epochs < iterations:
            yield self.epoch(self.epochs + 1 == iterations, with_loss)

    def epoch(self, last: bool = False, with_loss: bool = False) -> float | None:
        """Updates items, then users; after the `last`, users are what fold-in would make them."""
        if not self.epochs and self.start_basis:
            items = Fixed(self.item_factors, self.start_basis, self.problem.negatives.weights)
            self._update_users(UserResults(self.user_factors, self.statistics), items, self.plan)
        elif not self.epochs:
            self.user_step(self.plan)
        self.epochs += 1
        self.item_step()
        plan = steps.converging(self.factors, self.dtype) if last else self.plan
        return self.user_step(plan, with_loss)

    def progress(self) -> dict[str, Any]:
        """What `resume` needs besides the factors, as JSON can hold it."""
        return {"epochs": self.epochs, "item_total": self._item_total.tolist()}

    def resume(self, progress: dict[str, Any]) -> None:
        """On the factors of that moment, later epochs give the bits of an unbroken fit."""
        self.epochs = progress["epochs"]
        width, negatives = self.item_factors.shape[1], self.problem.negatives
        self._item_total = np.array(progress["item_total"], self.dtype).reshape(width)
        basis = Basis.unturned(0, self._item_total, negatives.total, self.factors)
        items = Fixed(self.item_factors, basis, negatives.weights)
        self._update_users(UserResults(self.user_factors, self.statistics), items, steps.STAY)

    def user_step(self, plan: Plan, with_loss: bool = False) -> float | None:
        weights = self.problem.negatives.weights
        basis = self._turn_to(moments(self.item_factors, weights, weights, self.threads))
        self._item_total = basis.total
        losses = np.empty(len(self.statistics)) if with_loss else None
        results = UserResults(self.user_factors, self.statistics, losses)
        self._update_users(results, Fixed(self.item_factors, basis, weights), plan)
        if losses is None:
            return None
        norms = np.einsum("ij,ij->i", self.item_factors, self.item_factors)
        return float(losses.sum() + np.sum(self._regularizations * norms) / 2)

    def item_step(self) -> None:
        rows, weights, targets = self._item_inputs()
        basis = self._turn_to(moments(self.user_factors, weights, targets, self.threads))
        steps.update_items(
            self.item_factors,
            rows,
            ItemWeights(self.problem.negatives.weights, self._regularizations),
            Fixed(self.user_factors, basis, self.statistics),
            self.plan,
            self.threads,
            self.item_linear_terms,
        )

    def _update_users(self, results: UserResults, items: Fixed, plan: Plan) -> None:
        users, objective = self.problem.users, self.problem.objective
        steps.square_users(
            results, users, items, objective, plan, self.threads, self.user_linear_terms
        )

    def _item_inputs(self) -> tuple[Rows, NDArray, NDArray]:
        """Each item's entries, and each user's weight and target for all items."""
        if self._item_rows is None:
            self._item_rows = self.problem.users.rows.transposed(self.threads)
        return self._item_rows, *steps.negative_entries(self.statistics)

    def _turn_to(self, sums: Moments) -> Basis:
        basis = Basis.of(sums, self.factors, self.dtype)
        matrices = (
            self.user_factors,
            self.item_factors,
            self.user_linear_terms,
            self.item_linear_terms,
        )
        rotate([matrix for matrix in matrices if matrix is not None], basis.rotation, self.threads)
        return basis
