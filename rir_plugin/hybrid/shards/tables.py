"""Counts the tables of items in ranges of rows, from what each shard sends to each range.

A range puts what it receives in an order of its own, so the shards' number changes no sum.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pandas.util import hash_array

from ...arrays.rows import Rows, grouped
from ...data.orders import Orders
from ...history.histories import UserLog
from ..neighbours import Counter
from ..orders.companions import best_companions, in_parts
from .shard import Shard

_ROW_COST = 8  # in events


class Runs(NamedTuple):
    """Runs of items: stretches of users' histories, or parts of orders."""

    items: Rows
    facts: NDArray  # for each run: its user's key, or its order's weights

    @classmethod
    def joined(cls, parts: Sequence["Runs"], columns: int) -> "Runs":
        """All runs, in the order of their facts. A user's stretches keep theirs."""
        counts, items, facts = (
            np.concatenate(column)
            for column in zip(
                *((p.items.counts, p.items.indices, p.facts) for p in parts), strict=True
            )
        )
        order = np.lexsort(np.atleast_2d(facts.T))
        return cls(Rows(np.append(0, np.cumsum(counts)), items, columns).take(order), facts[order])


def even_ranges(events: NDArray, count: int) -> list[slice]:
    """So many ranges of items, with about as much work in each. Some may be empty."""
    work = np.cumsum(events + _ROW_COST * (events > 0))
    inner = work.searchsorted(np.arange(1, count) * (work[-1] / count)).tolist()
    return list(itertools.starmap(slice, itertools.pairwise([0, *inner, len(events)])))


def _entries_by_range(
    items: NDArray, ranges: list[slice], is_wanted: NDArray[np.bool_] | None = None
) -> Iterator[tuple[int, NDArray]]:
    """For each range that has any, the places of its items among these."""
    homes = np.repeat(np.arange(len(ranges), dtype=np.int32), [r.stop - r.start for r in ranges])
    if is_wanted is not None:
        homes[~is_wanted] = len(ranges)
    starts, order = grouped(homes[items], len(ranges) + 1)
    for number in np.flatnonzero(np.diff(starts[:-1])).tolist():
        yield number, order[starts[number] : starts[number + 1]]


class NeighbourJob(NamedTuple):
    """What the shards and the ranges need, to count the rows of the neighbour table."""

    ranges: list[slice]
    is_wanted: NDArray[np.bool_]  # for each item; any other row stays empty
    totals: NDArray[np.float64]  # of nearness, over the whole log
    is_ordered: bool
    window: int
    kept: int
    with_transitions: bool

    def sent(self, shard: Shard) -> Iterator[tuple[int, Runs]]:
        """For each range, the stretches of histories that lie around its items' events."""
        log = shard.log
        owners = log.for_each_event(np.arange(len(shard.keys), dtype=np.int32))
        # With no order, an event's weight depends on its history's length, up to two windows.
        reach = self.window * (1 if self.is_ordered else 2)
        for number, places in _entries_by_range(log.items, self.ranges, self.is_wanted):
            users = owners[places]
            is_gap = (np.diff(places) > 2 * reach) | (users[1:] != users[:-1])
            firsts, lasts = places[np.append(True, is_gap)], places[np.append(is_gap, True)]
            users = owners[firsts]
            starts = np.maximum(firsts - reach, log.indptr[users])
            ends = np.minimum(lasts + reach + 1, log.indptr[users + 1])
            with_gaps = Rows(np.column_stack([starts, ends]).ravel(), log.items, 0)
            yield number, Runs(with_gaps.take(2 * np.arange(len(users))), shard.keys[users])

    def rows(self, number: int, received: Sequence[Runs], threads: int) -> list[NDArray]:
        """One range's rows: their lengths, and the columns of their entries."""
        span, count = self.ranges[number], len(self.is_wanted)
        runs = Runs.joined(received, count).items
        log = UserLog(runs.indptr, runs.indices, np.empty(0), np.empty(0, np.int8))
        only = span.start + np.flatnonzero(self.is_wanted[span])
        counter = Counter(log, count, self.is_ordered, self.window, threads)
        table, transitions = counter.best(self.totals, self.kept, only, self.with_transitions)
        entries = [table.indices, table.values, transitions]
        return [table.counts[span], *(column for column in entries if column is not None)]


class CompanionJob(NamedTuple):
    """What the shards and the ranges need, to count the rows of the table of orders."""

    ranges: list[slice]
    sums: NDArray[np.float64]  # for each item, over all orders

    def sent(self, orders: Orders, weights: NDArray) -> Iterator[tuple[int, Runs]]:
        """For each range, the parts of orders that hold any of its items."""

        def draw(entries: NDArray) -> NDArray:
            """By an item and its order's time, which no shard's number changes."""
            moments = hash_array(orders.times)[orders.items.owners()[entries]]
            return (hash_array(moments + orders.items.indices[entries].astype("u8")) >> 44) / 2**20

        lines, wholes = in_parts(orders.items, draw)
        owners = lines.owners()
        for number, places in _entries_by_range(lines.indices, self.ranges):
            parts = owners[places]
            parts = parts[np.diff(parts, prepend=-1) > 0]
            yield number, Runs(lines.take(parts), weights[wholes[parts]])

    def rows(self, number: int, received: Sequence[Runs], threads: int) -> list[NDArray]:
        """One range's rows: their lengths, and the columns of their entries."""
        runs = Runs.joined(received, len(self.sums))
        table = best_companions(*runs, self.sums, self.ranges[number], threads)
        return [table.counts, table.indices, np.asarray(table.values)]
