"""Raises and buries items inside a search, so that a boosted list is exact (docs/lists.md)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..runtime.locks import cached_property
from ..search.index import Filter, Ranking
from .searching import Search, searched

_NEAR, _FAR = 4, 64  # the places whose scores give a list's scale
_DEPTH = 4  # times the list's length, for a search among items with several factors


@dataclass(frozen=True, eq=False)
class Boosts:
    """The base-2 logarithm of each item's factor: how many times its place is to be halved."""

    halvings: NDArray[np.float64]

    @cached_property
    def levels(self) -> NDArray[np.float64]:
        """The distinct halvings, increasing."""
        return np.union1d(self.halvings[self.halvings != 0], [0.0])

    def applied_to(self, search: Search, queries: int) -> Search:
        """The search by boosted scores."""
        steps = _steps(search, queries, len(self.halvings))
        return lambda part, count, among: self._best(search, part, count, among, steps[part, None])

    def rise_of(self, item: int, search: Search) -> float:
        """What it adds to an item's score in a search with one query."""
        return float(_steps(search, 1, len(self.halvings))[0] * self.halvings[item])

    def _best(
        self, search: Search, part: slice, count: int, among: Filter, steps: NDArray
    ) -> Ranking:
        """Searches ranges of levels, and splits one if an item that it missed might belong."""
        items, levels = len(self.halvings), self.levels
        allowed = among.allowed_among(items)
        allowed = np.arange(items, dtype=np.int32) if allowed is None else allowed
        shape = len(steps), count
        best: Ranking = np.full(shape, -1, np.int32), np.full(shape, -np.inf, np.float32)
        pending = [(0, len(levels), allowed)]
        while pending:
            low, high, members = pending.pop()
            is_mixed = high - low > 1
            depth = _DEPTH * count if is_mixed else count
            ids, scores = searched(search, part, depth, Filter(members), items)
            scores = np.where(ids < 0, -np.inf, scores)
            merged = _merged(best, (ids, _raised(scores, steps, self.halvings[ids])))
            missed = _raised(scores[:, -1:], steps, levels[high - 1])
            if is_mixed and ((missed >= merged[1][:, -1:]) & (ids[:, -1:] >= 0)).any():
                middle = (low + high) // 2
                is_higher = self.halvings[members] >= levels[middle]
                pending += [(low, middle, members[~is_higher]), (middle, high, members[is_higher])]
            else:
                best = merged
        return best


def _steps(search: Search, queries: int, items: int) -> NDArray[np.float64]:
    """For each query, the rise in score that halves a place in its list with no rules."""
    ids, scores = searched(search, slice(0, queries), _FAR, Filter(), items)
    far = (ids >= 0).sum(axis=1).clip(1)
    near, rows = (far * _NEAR // _FAR).clip(1), np.arange(queries)
    scores = np.where(ids < 0, 0, scores).astype(np.float64)
    first, upper, lower = scores[:, 0], scores[rows, near - 1], scores[rows, far - 1]
    # Where those places tie, a boost must still break the tie.
    gaps = [upper - lower, first - lower, np.abs(first)]
    return np.select([gap > 0 for gap in gaps], gaps, 1.0) / np.log2(far / near).clip(1)


def _raised(scores: NDArray, steps: NDArray, halvings: NDArray) -> NDArray:
    return (scores + steps * halvings).astype(scores.dtype)


def _merged(first: Ranking, second: Ranking) -> Ranking:
    """The best of both, as wide as the first. Equal scores keep their order."""
    ids, scores = map(np.hstack, zip(first, second, strict=True))
    order = np.argsort(-scores, kind="stable")[:, : first[0].shape[1]]
    return np.take_along_axis(ids, order, 1), np.take_along_axis(scores, order, 1)
