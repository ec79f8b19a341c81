"""Searches among the items that rules leave, and fills lists that are capped."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..models.ranker import ItemFilter
from ..search.index import FILTERED, Ranking, padded

_DEPTH = 4  # times a capped list's length, for a first search

# Gives so many items for some of the queries.
Search = Callable[[slice, int, ItemFilter], Ranking]


class Cap(NamedTuple):
    values: Rows  # of each item
    limit: int


class Selection(NamedTuple):
    items: int
    allowed: NDArray[np.int32] | None = None  # increasing
    denied: NDArray[np.int32] | None = None  # only where `allowed` is None
    caps: Sequence[Cap] = ()

    def without(self, items: NDArray) -> "Selection":
        if not len(items):
            return self
        if self.allowed is not None:
            return self._replace(allowed=self.allowed[~self.holding(items).take(self.allowed)])
        denied = items if self.denied is None else np.union1d(self.denied, items)
        return self._replace(denied=denied.astype(np.int32))

    def within(self, items: NDArray[np.int32]) -> "Selection":
        """They must increase."""
        if self.allowed is not None:
            items = items[self.holding(self.allowed).take(items)]
        found = self._replace(allowed=items, denied=None)
        return found if self.denied is None else found.without(self.denied)

    def holding(self, items: NDArray) -> NDArray[np.bool_]:
        """For every item, whether it is among those."""
        found = np.zeros(self.items, bool)
        found[items] = True
        return found

    def best(self, search: Search, queries: int, count: int) -> Ranking:
        """A row for each query, with id -1 at its end where items ran out."""
        if not self.caps:
            return self._found(search, slice(0, queries), count)
        ids, scores = self._found(search, slice(0, queries), _DEPTH * count)
        found = np.full((queries, count), -1, np.int32), np.zeros((queries, count), scores.dtype)
        for query in range(queries):
            chosen = self._capped(search, query, (ids[query], scores[query]), count)
            found[0][query, : len(chosen)] = list(chosen)
            found[1][query, : len(chosen)] = list(chosen.values())
        return found

    def _found(self, search: Search, queries: slice, count: int) -> Ranking:
        most = min(count, self.items if self.allowed is None else len(self.allowed))
        if not most or queries.start == queries.stop:
            shape = queries.stop - queries.start, count
            return np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
        ids, scores = search(queries, most, ItemFilter(self.allowed, self.denied))
        ids[scores <= FILTERED] = -1
        return (ids, scores) if ids.shape[1] == count else padded((ids, scores), count, 0)

    def _capped(self, search: Search, query: int, found: Ranking, count: int) -> dict[int, float]:
        """From the top down, an item is passed over if a value of its has had its share."""
        chosen: dict[int, float] = {}
        used: list[dict[int, int]] = [{} for _ in self.caps]
        caps, left = self.caps, self
        while True:
            for item, score in zip(found[0].tolist(), found[1].tolist(), strict=True):
                if item < 0:
                    return chosen
                own = [(n, v) for n, cap in enumerate(caps) for v in cap.values.row(item).tolist()]
                if all(used[n].get(value, 0) < caps[n].limit for n, value in own):
                    chosen[item] = score
                    if len(chosen) == count:
                        return chosen
                    for n, value in own:
                        used[n][value] = used[n].get(value, 0) + 1
            left = left.without(np.concatenate([found[0], *map(_full, self.caps, used)]))
            ids, scores = left._found(search, slice(query, query + 1), _DEPTH * count)
            found = ids[0], scores[0]


def _full(cap: Cap, used: dict[int, int]) -> NDArray:
    """The items with a value that has had its share."""
    is_full = np.zeros(cap.values.columns, bool)
    is_full[[value for value, count in used.items() if count >= cap.limit]] = True
    return cap.values.owners()[is_full[cap.values.indices]]
