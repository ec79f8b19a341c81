"""Searches among the items that rules leave, and fills lists that have caps or pins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..search.index import Filter, Ranking
from .boosting import Boosts
from .capping import Cap, Tally
from .searching import Search, searched

_DEPTH = 4  # times a capped list's length, for a first search


class Pin(NamedTuple):
    """An item's place in a list, from 1."""

    item: int
    place: int


class Selection(NamedTuple):
    """What rules make of a catalogue: a filter and boosts for the search, and caps and pins."""

    item_count: int
    filter: Filter = Filter()
    caps: Sequence[Cap] = ()
    boosts: Boosts | None = None
    pins: Sequence[Pin] = ()  # of two for one place or one item, the earlier wins

    @property
    def is_everything(self) -> bool:
        """Whether it leaves a model's list as it is."""
        _, (allowed, _, denied), caps, boosts, pins = self
        return allowed is None and denied is None and not (caps or boosts or pins)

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

    def holds(self, item: int) -> bool:
        """Whether its filter lets a list have the item."""
        return len(np.asarray(self.within(np.array([item])).filter.allowed)) > 0

    def capped(self, values: Rows, limit: int) -> "Selection":
        """A selection whose lists have at most `limit` items with any one of these values."""
        return self._replace(caps=(*self.caps, Cap(values, limit)))

    def boosted(self, items: NDArray, factor: float) -> "Selection":
        """A selection in which these distinct items' factors are multiplied by that one."""
        if factor == 1 or not len(items):
            return self
        halvings = self.boosts.halvings.copy() if self.boosts else np.zeros(self.item_count)
        halvings[items] += np.log2(factor)
        return self._replace(boosts=Boosts(halvings))

    def pinned(self, item: int, place: int) -> "Selection":
        """A selection with the item at that place, or at the next that no earlier pin has."""
        taken = dict(self.pins)
        while place in taken.values():
            place += 1
        return self if item in taken else self._replace(pins=(*self.pins, Pin(item, place)))

    def _with_filter(self, narrower: Filter) -> "Selection":
        return Selection(self.item_count, narrower, *self[2:])  # quicker than _replace

    def mask_of(self, items: NDArray) -> NDArray[np.bool_]:
        """For every item, whether it is among those."""
        mask = np.zeros(self.item_count, bool)
        mask[items] = True
        return mask

    def best(self, search: Search, queries: int, count: int) -> Ranking:
        """A row for each query, with id -1 at its end where items ran out."""
        every = slice(0, queries)
        if self.boosts:
            search = self.boosts.applied_to(search, queries)
        if not (self.caps or self.pins):
            return self._searched(search, every, count)
        # The search says which pinned items a list may have, since it knows what is seen.
        pinned = np.array(sorted(pin.item for pin in self.pins), np.int32)
        of_pins, rest = self.within(pinned), self.without(pinned)
        pin_ids, pin_scores = of_pins._searched(search, every, len(pinned))
        deep_ids, deep_scores = rest._searched(search, every, count * (_DEPTH if self.caps else 1))
        ids = np.full((queries, count), -1, np.int32)
        scores = np.zeros(ids.shape, deep_scores.dtype)
        for query in range(queries):
            tally = Tally(self.caps)
            eligible = dict(zip(pin_ids[query].tolist(), pin_scores[query].tolist(), strict=True))
            pins = [pin for pin in self.pins if pin.item in eligible and tally.admits(pin.item)]
            chosen = rest._walked(
                search, query, (deep_ids[query], deep_scores[query]), count, tally
            )
            for item, place in sorted(pins, key=lambda pin: pin.place):
                chosen.insert(min(place - 1, len(chosen)), (item, eligible[item]))
            if chosen := chosen[:count]:
                ids[query, : len(chosen)], scores[query, : len(chosen)] = zip(*chosen, strict=True)
        return ids, scores

    def _searched(self, search: Search, queries: slice, count: int) -> Ranking:
        return searched(search, queries, count, self.filter, self.item_count)

    def _walked(
        self, search: Search, query: int, ranking: Ranking, count: int, tally: Tally
    ) -> list[tuple[int, float]]:
        """Walks down the ranking, and passes over an item if one of its values is at its limit."""
        chosen: list[tuple[int, float]] = []
        left = self
        while True:
            for item, score in zip(ranking[0].tolist(), ranking[1].tolist(), strict=True):
                if item < 0:
                    return chosen
                if tally.admits(item):
                    chosen.append((item, score))
                    if len(chosen) == count:
                        return chosen
            left = left.without(np.concatenate([ranking[0], *tally.barred()]))
            ids, scores = left._searched(search, slice(query, query + 1), _DEPTH * count)
            ranking = ids[0], scores[0]
