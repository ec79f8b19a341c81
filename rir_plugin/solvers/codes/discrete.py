"""Discrete coordinate descent on the square loss, with DPR's balance terms where asked for."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import steps
from ..basis import moments, padded_copy
from ..problem import Problem
from ..square import SquareSolver
from . import flips
from .balance import balanced
from .flips import UNTIL_SETTLED, Audience, Sweeps, UserSums


class DiscreteSolver:
    """The solver for binary codes. It owns padded float32 codes, and changes them in place."""

    def __init__(
        self,
        problem: Problem,
        user_codes: NDArray,
        item_codes: NDArray,
        bits: int,
        threads: int,
    ) -> None:
        self.problem, self.user_codes, self.item_codes = problem, user_codes, item_codes
        self.bits, self.threads = bits, threads
        self.item_rows = problem.users.rows.transposed(threads)
        self.score_sums = np.zeros(len(user_codes))
        self.user_linear_terms: NDArray | None = None
        self.item_linear_terms: NDArray | None = None
        self.floats: SquareSolver | None = None  # the start, where it is kept for re-ranking
        self.epochs = 0
        self.converged = False

    def run(self, iterations: int, with_loss: bool) -> Iterator[float | None]:
        while self.epochs < iterations and not self.converged:
            yield self.epoch(with_loss=with_loss)

    def epoch(self, with_loss: bool = False) -> float | None:
        self.epochs += 1
        self.converged = self.user_step() + self.item_step() == 0
        self.balance_step()
        return self.objective() if with_loss else None

    def progress(self) -> dict[str, Any]:
        """What `resume` needs besides the codes, as JSON can hold it."""
        return {"epochs": self.epochs, "converged": self.converged}

    def resume(self, progress: dict[str, Any]) -> None:
        self.epochs, self.converged = progress["epochs"], progress["converged"]

    def user_step(self, schedule: NDArray[np.float64] = UNTIL_SETTLED) -> int:
        changes, self.score_sums = flips.flip_users(
            self.user_codes,
            self.problem.users,
            self.item_codes,
            moments(self.item_codes, None, None, self.threads),
            Sweeps(self.problem.objective, self.bits, schedule, self.threads),
            self.user_linear_terms,
        )
        return changes

    def item_step(self, schedule: NDArray[np.float64] = UNTIL_SETTLED) -> int:
        """Flips the items' bits. It must follow a user step, whose score sums it needs."""
        weights, objective = self.problem.users.weights, self.problem.objective
        sums = UserSums.from_codes(
            self.user_codes, weights, self.score_sums, objective, self.threads
        )
        return flips.flip_items(
            self.item_codes,
            self.item_rows,
            Audience(self.user_codes, weights, self.score_sums, sums),
            self.item_codes.sum(axis=0, dtype=np.float64),
            Sweeps(objective, self.bits, schedule, self.threads),
            self.item_linear_terms,
            in_sequence=schedule is UNTIL_SETTLED,
        )

    def balance_step(self) -> None:
        objective = self.problem.objective
        self.user_linear_terms, self.item_linear_terms = (
            np.float32(weight) * balanced(codes, self.bits, self.threads) if weight else None
            for weight, codes in (
                (objective.user_balance, self.user_codes),
                (objective.item_balance, self.item_codes),
            )
        )

    def objective(self) -> float:
        copies = (padded_copy(codes, np.float64) for codes in (self.user_codes, self.item_codes))
        users, items = copies
        floats = SquareSolver(self.problem, users, items, self.bits, steps.STAY, self.threads)
        value = floats.user_step(steps.STAY, with_loss=True) or 0.0
        for codes, linear_terms in (
            (self.user_codes, self.user_linear_terms),
            (self.item_codes, self.item_linear_terms),
        ):
            if linear_terms is not None:
                value -= float(np.sum(codes * linear_terms, dtype=np.float64))
        return value
