"""Fits the signals' weights to events that were set aside, for the top of the list."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ..arrays.rows import Rows
from ..kernels.arguments import UserQueries
from ..runtime.threads import single_threaded_blas
from ..search.index import Filter
from .heads import Head
from .scoring import Scorer

CANDIDATES = 100  # from the top of each user's list
_MOST_USERS, _MOST_HITS = 4000, 4000  # in one round
_ROUNDS, _STEPS = 2, 4
_PRIOR_STRENGTH = 10.0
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
        # Only differences count, and small numbers keep their digits.
        signals = np.ascontiguousarray(signals[kept] - signals[kept, :1], np.float32)
        return cls(signals, ids[kept] >= 0, hits[kept], ideals)


class FirstStage(NamedTuple):
    """Fitted weights, and the lists of their last round."""

    weights: NDArray[np.float64]
    users: NDArray[np.int32]
    ids: NDArray[np.int32]  # [users, CANDIDATES]


def ideal_gains(counts: NDArray) -> NDArray[np.float64]:
    """The best DCG@10 of lists with so many hits."""
    return np.cumsum(_DISCOUNTS)[np.minimum(counts, 10) - 1]


def with_hits(
    users: NDArray, ids: NDArray[np.int32], later: Rows, most: int
) -> tuple[NDArray, NDArray]:
    """The users with hits among their candidates, up to so many hits, and their candidates."""
    hits = ((ids >= 0) & later.take(users).holds(np.arange(len(ids))[:, None], ids)).sum(axis=1)
    kept = (hits > 0) & (np.cumsum(hits) <= most)
    return users[kept], ids[kept]


def ndcgs(lists: Lists, weights: NDArray) -> NDArray:
    scores = np.where(lists.real, np.einsum("uis,s->ui", lists.signals, weights), -np.inf)
    hits = np.take_along_axis(lists.hits, np.argsort(-scores, kind="stable")[:, :10], 1)
    return (hits * _DISCOUNTS[:10]).sum(axis=1) / lists.ideals


def fitted_weights(
    scorer: Scorer,
    users: UserQueries,
    later: Rows,
    seen: Rows | None,
    prior: NDArray,
    used: NDArray[np.bool_],
    generator: np.random.Generator,
    threads: int,
) -> FirstStage:
    """Fits the weights in rounds. Each adds the lists that the weights so far give."""
    weights, rounds = prior * used, []
    for _ in range(_ROUNDS):
        chosen = generator.permutation(np.flatnonzero(later.counts))[:_MOST_USERS].astype(np.int32)
        among = Filter(excluded=None if seen is None else seen.take(chosen))
        ids, _ = scorer.index(Head(weights)).search(users[chosen], CANDIDATES, among, threads)
        candidates = chosen, ids
        chosen, ids = with_hits(chosen, ids, later, _MOST_HITS)
        if not len(chosen):
            break
        values = scorer.signal_values(users[chosen], ids, threads)[:, :, used]
        rounds.append(Lists.from_signals(values, ids, later.take(chosen)))
        weights[used] = descend(rounds, weights[used], prior[used])
    return FirstStage(weights, *candidates)


def descend(rounds: list[Lists], weights: NDArray, prior: NDArray) -> NDArray:
    with single_threaded_blas():
        for _ in range(_STEPS):
            slopes, curvatures = zip(
                *(derivatives(lists, weights) for lists in rounds), strict=True
            )
            slope = sum(slopes) + _PRIOR_STRENGTH * (weights - prior)
            curvature = sum(curvatures) + _PRIOR_STRENGTH * np.eye(len(prior))
            weights = weights - 0.7 * np.linalg.solve(
                curvature, slope
            )  # the pairs' weights move too
    return weights


def derivatives(lists: Lists, weights: NDArray) -> tuple[NDArray, NDArray]:
    """The gradient and the Hessian of LambdaRank's loss.

    A pair's loss is log(1 + exp(miss - hit)), times what swapping the two would change.
    """
    signals, real, hits, ideals = lists
    scores = np.where(real, signals @ weights.astype(np.float32), np.float32(-1e9))
    worth = np.empty_like(scores)
    np.put_along_axis(worth, np.argsort(-scores, kind="stable"), _WORTH[: scores.shape[1]], 1)
    users, places = np.nonzero(hits)
    wrong = expit(scores[users] - scores[users, places][:, None])
    pulls = np.abs(worth[users] - worth[users, places][:, None]) * (real & ~hits)[users] * wrong
    pulls /= ideals[users, None].astype(np.float32)
    bends, hit_signals = pulls * (1 - wrong), signals[users, places]
    starts, flat = np.flatnonzero(np.diff(users, prepend=-1)), signals.reshape(-1, len(weights))
    slope = np.add.reduceat(pulls, starts).ravel() @ flat - pulls.sum(axis=1) @ hit_signals
    crossed = hit_signals.T @ (bends[:, None] @ signals[users])[:, 0]
    squares = (flat.T * np.add.reduceat(bends, starts).ravel()) @ flat + (
        hit_signals.T * bends.sum(axis=1)
    ) @ hit_signals
    return slope.astype(np.float64), (squares - crossed - crossed.T).astype(np.float64)
