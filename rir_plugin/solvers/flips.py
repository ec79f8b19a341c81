"""Half-steps on codes, for training and for fold-in."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..data.rows import Rows
from ..kernels.threads import row_blocks, run
from .basis import Moments, moments, part
from .objective import Users

# Sweeps of a row until no bit flips; the limit is far above what rows need.
HARD = np.full(32, np.inf)


def flip_users(
    codes: NDArray,
    users: Users,
    item_codes: NDArray,
    sums: Moments,
    margin: float,
    bits: int,
    sharpness: NDArray[np.float64],
    threads: int,
    pulls: NDArray | None = None,
) -> tuple[int, NDArray[np.float64]]:
    """Returns the number of changes, and each user's sum of scores over its items."""
    rows, score_sums = users.rows, np.empty(len(codes))
    gram, total = sums.gram.astype(np.float32), sums.total.astype(np.float32)

    def flip(block: slice) -> int:
        return kernels.discrete.flip_users(
            codes[block],
            score_sums[block],
            rows.offsets(block),
            rows.indices,
            users.weights[block],
            part(pulls, block),
            item_codes,
            gram,
            total,
            sums.weight,
            bits,
            margin,
            sharpness,
        )

    return sum(run(flip, row_blocks(rows.indptr, threads), threads)), score_sums


class UserSums(NamedTuple):
    """What all users together say about an item that none of them has."""

    lacking: Moments
    spread: NDArray[np.float64]

    @classmethod
    def of(
        cls, codes: Any, user_weights: NDArray, score_sums: NDArray, margin: float, threads: int
    ) -> "UserSums":
        liked, unseen, pair, spread = user_weights.T
        curvatures = (pair * liked + spread * (unseen - 1)).astype(np.float32)
        targets = ((pair - spread) * score_sums - pair * liked * margin).astype(np.float32)
        lacking = moments(codes, curvatures, targets, threads)
        if not spread.any():
            return cls(lacking, np.zeros_like(lacking.gram))
        return cls(lacking, moments(codes, spread.astype(np.float32), None, threads).gram)


def flip_items(
    codes: NDArray,
    rows: Rows,
    user_codes: NDArray,
    user_weights: NDArray[np.float64],
    score_sums: NDArray[np.float64],
    sums: UserSums,
    item_total: NDArray,
    margin: float,
    bits: int,
    sharpness: NDArray[np.float64],
    threads: int,
    pulls: NDArray | None = None,
    in_sequence: bool = False,
) -> int:
    """Only `in_sequence` is the objective sure to fall. It keeps `score_sums` up to date."""
    shared = sums.lacking.total + (sums.spread * item_total).sum(axis=1)
    gram, spread = sums.lacking.gram.astype(np.float32), sums.spread.astype(np.float32)
    total = item_total.astype(np.float32)

    def flip(block: slice) -> int:
        return kernels.discrete.flip_items(
            codes[block],
            rows.offsets(block),
            rows.indices,
            part(pulls, block),
            user_codes,
            user_weights,
            gram,
            spread,
            sums.lacking.weight,
            score_sums,
            total,
            shared,
            in_sequence,
            bits,
            margin,
            sharpness,
        )

    return sum(run(flip, row_blocks(rows.indptr, threads), 1 if in_sequence else threads))
