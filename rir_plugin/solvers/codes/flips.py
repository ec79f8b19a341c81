"""Half-steps on codes, for training and for fold-in."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import kernels
from ...arrays.bits import Unpacking
from ...arrays.rows import Rows
from ...kernels.arguments import FixedCodes, ItemSums
from ...runtime.threads import row_blocks, run
from ..basis import Moments, moments, part
from ..objective import Objective, Users

# A schedule has an inverse temperature for each sweep. This one flips bits until none would; its
# length is far above what rows need.
UNTIL_SETTLED = np.full(32, np.inf)


class Sweeps(NamedTuple):
    """How a half-step goes over the bits."""

    objective: Objective
    bits: int
    schedule: NDArray[np.float64]
    threads: int


def flip_users(
    codes: NDArray,
    users: Users,
    item_codes: NDArray,
    sums: Moments,
    sweeps: Sweeps,
    linear_terms: NDArray | None = None,
) -> tuple[int, NDArray[np.float64]]:
    """Flips users' bits. Returns the changes, and each user's sum of scores over its items."""
    rows, score_sums, total = users.rows, np.empty(len(codes)), sums.total.astype(np.float32)
    items = FixedCodes(item_codes, sums.gram.astype(np.float32), sums.weight, sweeps.bits)

    def flip(block: slice) -> int:
        return kernels.discrete.flip_users(
            codes[block],
            score_sums[block],
            rows.block(block),
            users.weights[block],
            part(linear_terms, block),
            items,
            total,
            sweeps.objective,
            sweeps.schedule,
        )

    return sum(run(flip, row_blocks(rows.indptr, sweeps.threads), sweeps.threads)), score_sums


class UserSums(NamedTuple):
    """What all users together say about an item that none of them has."""

    lacking: Moments
    rir_gram: NDArray[np.float64]

    @classmethod
    def from_codes(
        cls,
        codes: NDArray | Unpacking,
        weights: NDArray[np.void],
        score_sums: NDArray,
        objective: Objective,
        threads: int,
    ) -> "UserSums":
        positives, negatives, pair = weights["positives"], weights["negatives"], weights["pair"]
        rir_weight = objective.rir_weight * weights["negative_pair"]
        curvatures = pair * positives + rir_weight * (negatives - 1)
        targets = (pair - rir_weight) * score_sums - pair * positives * objective.margin
        lacking = moments(codes, curvatures.astype(np.float32), targets.astype(np.float32), threads)
        if not rir_weight.any():
            return cls(lacking, np.zeros_like(lacking.gram))
        return cls(lacking, moments(codes, rir_weight.astype(np.float32), None, threads).gram)


class Audience(NamedTuple):
    """The users that some items' entries point at, and the sums over all users."""

    codes: NDArray
    weights: NDArray[np.void]
    score_sums: NDArray[np.float64]
    sums: UserSums


def flip_items(
    codes: NDArray,
    rows: Rows,
    users: Audience,
    item_total: NDArray,
    sweeps: Sweeps,
    linear_terms: NDArray | None = None,
    in_sequence: bool = False,
) -> int:
    """Flips items' bits, and keeps the score sums up to date.

    Only `in_sequence` is the objective sure to fall.
    """
    lacking, rir_gram = users.sums
    fixed = FixedCodes(users.codes, lacking.gram.astype(np.float32), lacking.weight, sweeps.bits)
    sums = ItemSums(
        rir_gram=rir_gram.astype(np.float32),
        score_sums=users.score_sums,
        total=item_total.astype(np.float32),
        shared=lacking.total + (rir_gram * item_total).sum(axis=1),
        running=in_sequence,
    )

    def flip(block: slice) -> int:
        return kernels.discrete.flip_items(
            codes[block],
            rows.block(block),
            part(linear_terms, block),
            fixed,
            users.weights,
            sums,
            sweeps.objective,
            sweeps.schedule,
        )

    blocks = row_blocks(rows.indptr, sweeps.threads)
    return sum(run(flip, blocks, 1 if in_sequence else sweeps.threads))
