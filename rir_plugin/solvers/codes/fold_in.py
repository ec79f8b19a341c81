"""Codes for new rows. They start from nothing, so they depend on the history alone."""

import numpy as np
from numpy.typing import NDArray

from ...arrays.bits import Unpacking, pack
from ...arrays.rows import Rows
from ..basis import moments, padded_copy, padded_zeros
from ..objective import Objective, Users
from . import flips
from .balance import Whitening
from .flips import UNTIL_SETTLED, Audience, Sweeps, UserSums

# Flips alone would stop at the first poor code that they meet.
_COOLING = np.geomspace(1, 8, 8)


def _weights(objective: Objective, counts: NDArray, item_count: int) -> NDArray[np.void]:
    return objective.user_weights(counts, item_count, counts, item_count - counts)


class UserCoder:
    """Folds in users: their codes from their items, against fixed item codes."""

    def __init__(self, objective: Objective, items: Unpacking, threads: int) -> None:
        self.objective, self.items = objective, items
        self.sums = moments(items, None, None, threads)

    def solve(self, rows: Rows, threads: int) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
        """The packed codes, and each user's sum of scores over its items."""
        weights, bits = _weights(self.objective, rows.counts, len(self.items)), self.items.bits
        rows, named = rows.compacted()
        codes = padded_zeros(len(rows), bits, np.float32)
        _, score_sums = flips.flip_users(
            codes,
            Users(rows, weights),
            padded_copy(self.items[named], np.float32),
            self.sums,
            Sweeps(self.objective, bits, np.concatenate([_COOLING, UNTIL_SETTLED]), threads),
        )
        return pack(codes, bits), score_sums


class ItemCoder:
    """Folds in items: their codes from their users, against fixed user codes."""

    def __init__(
        self,
        user_coder: UserCoder,
        users: Unpacking,
        user_counts: NDArray,
        score_sums: NDArray,
        threads: int,
    ) -> None:
        self.objective, self.item_total = user_coder.objective, user_coder.sums.total
        self.whitening = Whitening.from_moments(user_coder.sums, users.bits)
        self.users, self.score_sums = users, score_sums.astype(np.float64)
        self.weights = _weights(user_coder.objective, user_counts, len(user_coder.items))
        self.sums = UserSums.from_codes(
            users, self.weights, self.score_sums, self.objective, threads
        )

    def solve(self, rows: Rows, threads: int) -> NDArray[np.uint8]:
        rows, named = rows.compacted()
        codes = padded_zeros(len(rows), self.users.bits, np.float32)
        user_codes = padded_copy(self.users[named], np.float32)
        users = Audience(user_codes, self.weights[named], self.score_sums[named], self.sums)
        for schedule in (*_COOLING[:, None], UNTIL_SETTLED):
            sweeps = Sweeps(self.objective, self.users.bits, schedule, threads)
            balance = self._balance_terms(codes, threads)
            flips.flip_items(codes, rows, users, self.item_total, sweeps, balance)
        return pack(codes, self.users.bits)

    def _balance_terms(self, codes: NDArray, threads: int) -> NDArray | None:
        """The balance terms, without each bit's pull on itself, which would only hold it."""
        if not self.objective.item_balance:
            return None
        linear_terms = self.whitening.apply(codes, threads) - codes * np.diag(self.whitening.matrix)
        return np.float32(self.objective.item_balance) * linear_terms
