"""Searches among the items that rules leave, and fills lists that are capped."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..search.index import FILTERED, Filter, Ranking, padded

_DEPTH = 4  # times a capped list's length, for a first search

# Gives so many items for some of the queries.
Search = Callable[[slice, int, Filter], Ranking]


class Cap(NamedTuple):
    """The most items in a list that may share a value."""

    values: Rows  # of each item
    limit: int


class Selection(NamedTuple):
    """What rules make of a catalogue: a filter for the search, and caps for the list."""

    item_count: int
    filter: Filter = Filter()
    caps: Sequence[Cap] = ()

    def without(self, items: NDArray) -> "Selection":
        """A selection that lacks these items."""
        allowed, _, denied = self.filter
        if not len(items):
            return self
        if allowed is not None:
            return self._with_filter(Filter(allowed[~self.mask_of(items).take(allowed)]))
        denied = items if denied is None else np.union1d(denied, items)
        return self._with_filter(Filter(denied=denied.astype(np.int32)))

    def within(self, items: NDArray) -> "Selection":
        """A selection with none but these items, which must increase."""
        allowed, _, denied = self.filter
        if allowed is not None:
            items = items[self.mask_of(allowed).take(items)]
        narrowed = self._with_filter(Filter(items.astype(np.int32, copy=False)))
        return narrowed if denied is None else narrowed.without(denied)

    def capped(self, values: Rows, limit: int) -> "Selection":
        """A selection whose lists have at most `limit` items with any one of these values."""
        return Selection(self.item_count, self.filter, (*self.caps, Cap(values, limit)))

    def _with_filter(self, narrower: Filter) -> "Selection":
        return Selection(self.item_count, narrower, self.caps)  # quicker than _replace

    def mask_of(self, items: NDArray) -> NDArray[np.bool_]:
        """For every item, whether it is among those."""
        mask = np.zeros(self.item_count, bool)
        mask[items] = True
        return mask

    def best(self, search: Search, queries: int, count: int) -> Ranking:
        """A row for each query, with id -1 at its end where items ran out."""
        if not self.caps:
            return self._searched(search, slice(0, queries), count)
        deep_ids, deep_scores = self._searched(search, slice(0, queries), _DEPTH * count)
        ids = np.full((queries, count), -1, np.int32)
        scores = np.zeros(ids.shape, deep_scores.dtype)
        for query in range(queries):
            chosen = self._capped_list(search, query, (deep_ids[query], deep_scores[query]), count)
            ids[query, : len(chosen)] = list(chosen)
            scores[query, : len(chosen)] = list(chosen.values())
        return ids, scores

    def _searched(self, search: Search, queries: slice, count: int) -> Ranking:
        allowed = self.filter.allowed
        most = min(count, self.item_count if allowed is None else len(allowed))
        if not most or queries.start == queries.stop:
            shape = queries.stop - queries.start, count
            return np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
        ids, scores = search(queries, most, self.filter)
        ids[scores <= FILTERED] = -1
        return (ids, scores) if ids.shape[1] == count else padded((ids, scores), count, 0)

    def _capped_list(
        self, search: Search, query: int, ranking: Ranking, count: int
    ) -> dict[int, float]:
        """Walks down the ranking, and passes over an item if one of its values is at its limit."""
        chosen: dict[int, float] = {}
        used: list[dict[int, int]] = [{} for _ in self.caps]
        caps, left = self.caps, self
        while True:
            for item, score in zip(ranking[0].tolist(), ranking[1].tolist(), strict=True):
                if item < 0:
                    return chosen
                values = [(n, v) for n, c in enumerate(caps) for v in c.values.row(item).tolist()]
                if all(used[n].get(value, 0) < caps[n].limit for n, value in values):
                    chosen[item] = score
                    if len(chosen) == count:
                        return chosen
                    for n, value in values:
                        used[n][value] = used[n].get(value, 0) + 1
            left = left.without(np.concatenate([ranking[0], *map(_full, caps, used)]))
            ids, scores = left._searched(search, slice(query, query + 1), _DEPTH * count)
            ranking = ids[0], scores[0]


def _full(cap: Cap, used: dict[int, int]) -> NDArray:
    """The items with a value that is at its limit."""
    is_full = np.zeros(cap.values.columns, bool)
    is_full[[value for value, count in used.items() if count >= cap.limit]] = True
    return cap.values.owners()[is_full[cap.values.indices]]
