"""Codes for new rows. They start from nothing, so they depend on the history alone."""

import numpy as np
from numpy.typing import NDArray

from ..data.bits import Unpacking, pack
from ..data.rows import Rows
from . import flips
from .balance import Whitening
from .basis import moments, padded_copy, padded_zeros
from .flips import HARD, UserSums
from .objective import Objective, Users

# Flips alone would stop at the first poor code that they meet.
_SOFT = np.geomspace(1, 8, 8)


def _weights(objective: Objective, counts: NDArray, item_count: int) -> NDArray[np.float64]:
    return objective.user_weights(counts, item_count, counts, item_count - counts)


class UserCoder:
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
            self.objective.margin,
            bits,
            np.concatenate([_SOFT, HARD]),
            threads,
        )
        return pack(codes, bits), score_sums


class ItemCoder:
    def __init__(
        self,
        user_coder: UserCoder,
        users: Unpacking,
        user_counts: NDArray,
        score_sums: NDArray,
        threads: int,
    ) -> None:
        self.objective, self.item_total = user_coder.objective, user_coder.sums.total
        self.whitening = Whitening.of(user_coder.sums, users.bits)
        self.users, self.score_sums = users, score_sums.astype(np.float64)
        self.weights = _weights(user_coder.objective, user_counts, len(user_coder.items))
        self.sums = UserSums.of(
            users, self.weights, self.score_sums, self.objective.margin, threads
        )

    def solve(self, rows: Rows, threads: int) -> NDArray[np.uint8]:
        rows, named = rows.compacted()
        codes = padded_zeros(len(rows), self.users.bits, np.float32)
        user_codes = padded_copy(self.users[named], np.float32)
        for sharpness in (*_SOFT[:, None], HARD):
            flips.flip_items(
                codes,
                rows,
                user_codes,
                self.weights[named],
                self.score_sums[named],
                self.sums,
                self.item_total,
                self.objective.margin,
                self.users.bits,
                sharpness,
                threads,
                self._balance_pulls(codes, threads),
            )
        return pack(codes, self.users.bits)

    def _balance_pulls(self, codes: NDArray, threads: int) -> NDArray | None:
        """Without each bit's pull on itself, which would only hold it where it is."""
        if not self.objective.item_balance:
            return None
        pulls = self.whitening.apply(codes, threads) - codes * np.diag(self.whitening.matrix)
        return np.float32(self.objective.item_balance) * pulls
