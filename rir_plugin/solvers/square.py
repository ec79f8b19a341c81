"""Alternating descent on the square loss."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..data.memory import aligned_zeros
from ..data.rows import Rows
from ..kernels import Plan
from ..kernels.arguments import Fixed, Halves, ItemWeights, Method, UserResults
from . import steps
from .basis import Basis, Moments, moments, rotate
from .problem import Problem

_CACHED_BYTES = 2_000_000  # a smaller side stays near, so a copy at 16 bits would only cost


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
        self._item_scale = 0.0  # of the halves that the last user step read, if it did
        self._halves: NDArray | None = None
        self._item_rows: Rows | None = None
        self._regularizations = problem.objective.item_regularizations(problem.item_counts)

    def run(self, iterations: int, with_loss: bool) -> Iterator[float | None]:
        while self.epochs < iterations:
            yield self.epoch(self.epochs + 1 == iterations, with_loss)

    def epoch(self, last: bool = False, with_loss: bool = False) -> float | None:
        """Updates items, then users; after the `last`, users are what fold-in would make them."""
        if not self.epochs and self.start_basis:
            items = self._items_as_they_are(self.start_basis, self._scale(self.start_basis, "item"))
            self._update_users(UserResults(self.user_factors, self.statistics), items, self.plan)
        elif not self.epochs:
            self.user_step(self.plan)
        self.epochs += 1
        self.item_step()
        plan = steps.converging(self.factors, self.dtype) if last else self.plan
        return self.user_step(plan, with_loss)

    def progress(self) -> dict[str, Any]:
        """What `resume` needs besides the factors, as JSON can hold it."""
        total = self._item_total.tolist()
        return {"epochs": self.epochs, "item_total": total, "item_scale": self._item_scale}

    def resume(self, progress: dict[str, Any]) -> None:
        """On the factors of that moment, later epochs give the bits of an unbroken fit."""
        self.epochs = progress["epochs"]
        width, negatives = self.item_factors.shape[1], self.problem.negatives
        self._item_total = np.array(progress["item_total"], self.dtype).reshape(width)
        basis = Basis.unturned(0, self._item_total, negatives.total, self.factors)
        items = self._items_as_they_are(
            basis, progress.get("item_scale", 0) * kernels.dense.CAN_HALVE
        )
        stay = self.plan._replace(steps=0) if self.plan.steps else steps.STAY
        self._update_users(UserResults(self.user_factors, self.statistics), items, stay)

    def user_step(self, plan: Plan, with_loss: bool = False) -> float | None:
        weights = self.problem.negatives.weights
        sums = moments(self.item_factors, weights, weights, self.threads)
        basis, halves = self._turn_to(sums, "item", exact=bool(plan.tolerance))
        self._item_total, self._item_scale = basis.total, halves.scale if halves else 0.0
        losses = np.empty(len(self.statistics)) if with_loss else None
        results = UserResults(self.user_factors, self.statistics, losses)
        self._update_users(results, Fixed(self.item_factors, basis, weights, halves), plan)
        if losses is None:
            return None
        norms = np.einsum("ij,ij->i", self.item_factors, self.item_factors)
        return float(losses.sum() + np.sum(self._regularizations * norms) / 2)

    def item_step(self) -> None:
        rows, weights, targets = self._item_inputs()
        basis, halves = self._turn_to(
            moments(self.user_factors, weights, targets, self.threads), "user"
        )
        steps.update_items(
            self.item_factors,
            rows,
            ItemWeights(self.problem.negatives.weights, self._regularizations),
            Fixed(self.user_factors, basis, self.statistics, halves),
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

    def _turn_to(
        self, sums: Moments, fixed: str, exact: bool = False
    ) -> tuple[Basis, Halves | None]:
        """And any copy of the `fixed` side at 16 bits."""
        basis = Basis.of(sums, self.factors, self.dtype)
        sides = [self.user_factors, self.item_factors][:: 1 if fixed == "item" else -1]
        terms = [t for t in (self.user_linear_terms, self.item_linear_terms) if t is not None]
        halves = None if exact else self._room_for_halves(self._scale(basis, fixed))
        rotate(terms + sides, basis.rotation, self.threads, halves)
        return basis, halves

    def _scale(self, basis: Basis, fixed: str) -> float:
        """The one at which that side's rows are halved, or 0 if they are not."""
        factors = self.item_factors if fixed == "item" else self.user_factors
        is_read = self.plan.method == Method.GRADIENTS and self.item_linear_terms is None
        if not (is_read and kernels.dense.CAN_HALVE and self.dtype == np.float32):
            return 0.0
        if fixed == "item" and not self._users_are_plain():
            return 0.0
        size = float(basis.spectrum[0]) / basis.weight if basis.weight > 0 else 0
        return 4 / size**0.5 if factors.nbytes > _CACHED_BYTES and 1e-20 < size < 1e20 else 0.0

    def _users_are_plain(self) -> bool:
        problem = self.problem
        weighted = problem.users.rows.values is not None or problem.negatives.weights is not None
        return problem.objective.loss == "square" and not weighted

    def _room_for_halves(self, scale: float) -> Halves | None:
        if scale and self._halves is None:
            longer = max(self.user_factors, self.item_factors, key=len)
            self._halves = aligned_zeros(longer.shape, np.float16)
        return Halves(self._halves, scale) if scale and self._halves is not None else None

    def _items_as_they_are(self, basis: Basis, scale: float) -> Fixed:
        items, halves = self.item_factors, self._room_for_halves(scale)
        if halves:
            kernels.dense.fill_halves(items, scale, halves.values[: len(items)])
        return Fixed(items, basis, self.problem.negatives.weights, halves)
