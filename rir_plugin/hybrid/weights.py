"""Fits the signals' weights to events that were set aside, for the top of the list."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..arrays.rows import Rows
from ..runtime.threads import even_blocks, run, single_threaded_blas
from ..solvers.basis import padded_width

CANDIDATES = 100  # from the top of each user's list
_PRIOR_STRENGTH = 10.0
_LISTS_AT_ONCE = 256
_DISCOUNTS = 1 / np.log2(np.arange(2 * CANDIDATES) + 2)
# NDCG's, but fading past the places that people see.
_WORTH = (_DISCOUNTS / (1 + (np.arange(2 * CANDIDATES) / 15) ** 2)).astype(np.float32)


class Lists(NamedTuple):
    """The candidates, with their signals, of the users who have a hit among theirs."""

    signals: NDArray[np.float32]  # [users, candidates, signals]
    real: NDArray[np.bool_]  # [users, candidates]
    hits: NDArray[np.bool_]
    ideals: NDArray[np.float64]  # [users]: the best DCG@10 that each could have

    @classmethod
    def from_signals(cls, signals: NDArray, ids: NDArray[np.int32], later: Rows) -> "Lists":
        """Keeps the users with a hit. `later` has a row of held-out items for each user."""
        hits = (ids >= 0) & later.holds(np.arange(len(ids))[:, None], ids)
        kept = hits.any(axis=1)
        ideals = ideal_gains(later.counts[kept])
        signals = np.ascontiguousarray(signals if kept.all() else signals[kept], np.float32)
        return cls(signals, ids[kept] >= 0, hits[kept], ideals)


def ideal_gains(counts: NDArray) -> NDArray[np.float64]:
    """The best DCG@10 of lists with so many hits."""
    return np.cumsum(_DISCOUNTS)[np.minimum(counts, 10) - 1]


def hits_among(users: NDArray, ids: NDArray[np.int32], later: Rows) -> NDArray[np.bool_]:
    return (ids >= 0) & later.take(users).holds(np.arange(len(ids))[:, None], ids)


def with_hits(
    users: NDArray, ids: NDArray[np.int32], later: Rows, most: int
) -> tuple[NDArray, NDArray]:
    """The users with hits among their candidates, up to so many hits, and their candidates."""
    hits = hits_among(users, ids, later).sum(axis=1)
    kept = (hits > 0) & (np.cumsum(hits) <= most)
    return users[kept], ids[kept]


def ndcgs(lists: Lists, weights: NDArray) -> NDArray:
    scores = np.where(lists.real, np.einsum("uis,s->ui", lists.signals, weights), -np.inf)
    hits = np.take_along_axis(lists.hits, np.argsort(-scores, kind="stable")[:, :10], 1)
    return (hits * _DISCOUNTS[:10]).sum(axis=1) / lists.ideals


def descend(
    rounds: list[Lists], weights: NDArray, prior: NDArray, steps: int, threads: int
) -> NDArray:
    """Takes damped Newton steps, since the pairs' weights move too. The Hessian is kept for two."""
    for step in range(steps):
        slope, hessian = derivatives(rounds, weights, step % 2 == 0, threads)
        if step % 2 == 0:
            curvature = hessian + _PRIOR_STRENGTH * np.eye(len(prior))
        with single_threaded_blas():
            change = np.linalg.solve(curvature, slope + _PRIOR_STRENGTH * (weights - prior))
        weights = weights - 0.7 * change
    return weights


def derivatives(
    rounds: list[Lists], weights: NDArray, with_hessian: bool, threads: int
) -> tuple[NDArray, NDArray]:
    """The gradient of LambdaRank's loss, and its Hessian or else zero.

    A pair's loss is log(1 + exp(miss - hit)), times what swapping the two would change.
    """
    count, single = len(weights), weights.astype(np.float32)
    parts = [
        Lists._make(part[block] for part in lists)
        for lists in rounds
        for block in even_blocks(len(lists.hits), _LISTS_AT_ONCE)
    ]
    sums = np.zeros((len(parts), 1 + count, padded_width(count)), np.float32)

    def add(number: int) -> None:
        kernels.lambdarank.add_derivatives(
            parts[number], single, _WORTH, with_hessian, sums[number]
        )

    run(add, range(len(parts)), threads)
    total = sums.sum(axis=0, dtype=np.float64)[:, :count]
    return total[0], (total[1:] + total[1:].T) / 2
