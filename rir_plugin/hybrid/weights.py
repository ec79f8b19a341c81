"""Fits the signals' weights to events that were set aside, for the top of the list."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ..arrays.rows import Rows
from ..kernels.arguments import UserQueries
from ..runtime.threads import even_blocks, single_threaded_blas
from ..search.index import Filter
from .heads import Head
from .scoring import Scorer

CANDIDATES = 100  # from the top of each user's list
_NO_LISTS = np.empty((0, CANDIDATES), np.int32)
_USERS_AT_ONCE, _ENOUGH_HITS = 500, 4000
MOST_USERS, _MOST_HITS = 4000, 2500  # in one round
_MANY_ITEMS = 30_000
_STEPS, _EARLY_STEPS = 4, 2
_PRIOR_STRENGTH = 10.0
_OF_EARLIER = 0.5  # what a period counts, over the one after it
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


class Period(NamedTuple):
    """The signals before a cut, and what users went on to take."""

    scorer: Scorer
    users: UserQueries
    later: Rows
    seen: Rows | None  # to leave out of their lists
    people: NDArray[np.int32] | None = None  # the log's number of each user, if it has only some


class Candidates(NamedTuple):
    """The lists of those users of a period who have a hit among theirs."""

    period: Period
    users: NDArray[np.int32]
    ids: NDArray[np.int32]  # [users, CANDIDATES]


def ideal_gains(counts: NDArray) -> NDArray[np.float64]:
    """The best DCG@10 of lists with so many hits."""
    return np.cumsum(_DISCOUNTS)[np.minimum(counts, 10) - 1]


def _hits_among(users: NDArray, ids: NDArray[np.int32], later: Rows) -> NDArray[np.bool_]:
    return (ids >= 0) & later.take(users).holds(np.arange(len(ids))[:, None], ids)


def with_hits(
    users: NDArray, ids: NDArray[np.int32], later: Rows, most: int
) -> tuple[NDArray, NDArray]:
    """The users with hits among their candidates, up to so many hits, and their candidates."""
    hits = _hits_among(users, ids, later).sum(axis=1)
    kept = (hits > 0) & (np.cumsum(hits) <= most)
    return users[kept], ids[kept]


def ndcgs(lists: Lists, weights: NDArray) -> NDArray:
    scores = np.where(lists.real, np.einsum("uis,s->ui", lists.signals, weights), -np.inf)
    hits = np.take_along_axis(lists.hits, np.argsort(-scores, kind="stable")[:, :10], 1)
    return (hits * _DISCOUNTS[:10]).sum(axis=1) / lists.ideals


def fitted_weights(
    periods: Sequence[Period],
    prior: NDArray,
    used: NDArray[np.bool_],
    generator: np.random.Generator,
    threads: int,
) -> tuple[NDArray[np.float64], list[Candidates]]:
    """Fits the weights in a round for each period, which adds the lists that they give so far."""
    weights, searched = prior * used, []
    rounds: list[Lists] = []
    for period in periods:
        candidates = _candidates(period, weights, generator, threads)
        if not len(candidates.users):
            continue
        searched.append(candidates)
        users, ids = with_hits(*candidates[1:], period.later, _MOST_HITS)
        values = period.scorer.signal_values(period.users[users], ids, threads)[:, :, used]
        if len(searched) > 1 and period is not searched[-2].period:
            rounds = [lists._replace(ideals=lists.ideals / _OF_EARLIER) for lists in rounds]
        rounds.append(Lists.from_signals(values, ids, period.later.take(users)))
        steps = _STEPS if len(searched) == len(periods) else _EARLY_STEPS
        weights[used] = descend(rounds, weights[used], prior[used], steps)
    return weights, searched


def _candidates(
    period: Period, weights: NDArray, generator: np.random.Generator, threads: int
) -> Candidates:
    scorer, queries, later, seen, _ = period
    users = generator.permutation(np.flatnonzero(later.counts))[:MOST_USERS].astype(np.int32)
    index, parts, hits = scorer.index(Head(weights), threads=threads), [(users[:0], _NO_LISTS)], 0
    for number, block in enumerate(even_blocks(len(users), _USERS_AT_ONCE)):
        # The first lists are exact, so that weights which would lift the tail are seen to do so.
        if number == 1 and len(index) >= _MANY_ITEMS:
            index = index.rough()
        among = Filter(excluded=None if seen is None else seen.take(users[block]))
        ids = index.search(queries[users[block]], CANDIDATES, among, threads)[0]
        is_hit = _hits_among(users[block], ids, later)
        parts.append((users[block][is_hit.any(axis=1)], ids[is_hit.any(axis=1)]))
        if (hits := hits + is_hit.sum()) >= _ENOUGH_HITS:
            break
    return Candidates(period, *map(np.concatenate, zip(*parts, strict=True)))


def descend(rounds: list[Lists], weights: NDArray, prior: NDArray, steps: int = _STEPS) -> NDArray:
    """Takes damped Newton steps, since the pairs' weights move too. The Hessian is kept for two."""
    with single_threaded_blas():
        for step in range(steps):
            parts = [derivatives(lists, weights, step % 2 == 0) for lists in rounds]
            slope = sum(part[0] for part in parts) + _PRIOR_STRENGTH * (weights - prior)
            if step % 2 == 0:
                curvature = sum(part[1] for part in parts) + _PRIOR_STRENGTH * np.eye(len(prior))
            weights = weights - 0.7 * np.linalg.solve(curvature, slope)
    return weights


def derivatives(
    lists: Lists, weights: NDArray, with_hessian: bool = True
) -> tuple[NDArray, NDArray]:
    """The gradient of LambdaRank's loss, and its Hessian or else zero.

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
    hit_signals = signals[users, places]
    starts, flat = np.flatnonzero(np.diff(users, prepend=-1)), signals.reshape(-1, len(weights))
    slope = np.add.reduceat(pulls, starts).ravel() @ flat - pulls.sum(axis=1) @ hit_signals
    if not with_hessian:
        return slope.astype(np.float64), np.zeros(())
    bends = pulls * (1 - wrong)
    crossed = hit_signals.T @ (bends[:, None] @ signals[users])[:, 0]
    squares = (flat.T * np.add.reduceat(bends, starts).ravel()) @ flat + (
        hit_signals.T * bends.sum(axis=1)
    ) @ hit_signals
    return slope.astype(np.float64), (squares - crossed - crossed.T).astype(np.float64)
