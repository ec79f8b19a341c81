"""The items' side of the signals, counted over all shards."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rir_plugin.arrays.rows import Rows
from rir_plugin.data.orders import Orders
from rir_plugin.history.histories import Clock
from rir_plugin.hybrid.neighbours import Neighbours
from rir_plugin.hybrid.orders.companions import KEPT, Companions, item_sums, order_weights
from rir_plugin.hybrid.parts import window_of
from rir_plugin.hybrid.settings import HybridSettings
from rir_plugin.hybrid.shards.shard import (
    EVENTS,
    FIRST_TIME,
    OF_HABITS,
    OF_NEARNESS,
    OF_SALES,
    OF_TRENDS,
    USERS,
    Shard,
)
from rir_plugin.hybrid.shards.tables import CompanionJob, NeighbourJob, even_ranges

from ..training import task_threads
from .blocks import Blocks, Shared


class Counts(NamedTuple):
    """The sums of all shards, with a row for each item."""

    sums: NDArray[np.float64]
    clock: Clock

    @property
    def users(self) -> NDArray[np.int64]:
        return self.sums[:, USERS].astype(np.int64)

    @property
    def first_times(self) -> NDArray[np.float64]:
        return np.where(self.sums[:, EVENTS], self.sums[:, FIRST_TIME], np.inf)

    @property
    def trend_sums(self) -> NDArray[np.float64]:
        return self.sums[:, OF_TRENDS].T.copy()

    @property
    def buyers_and_sales(self) -> NDArray[np.float64]:
        return self.sums[:, OF_SALES].T.copy()


@dataclass(frozen=True)
class Counting:
    """Counts over shards, in so many ranges of so many items."""

    shards: Blocks
    items: int
    ranges: int

    def summed(self, of_shard: Callable[[Shard], NDArray], width: int, has_times: bool) -> NDArray:
        """Adds up a row for each item, in the shards' order. Of first times it takes the least."""
        spans = even_ranges(np.ones(self.items), self.ranges)

        def sent(shard: Shard) -> Iterator[tuple[int, tuple[NDArray, NDArray]]]:
            sums = of_shard(shard)
            for number, span in enumerate(spans):
                if len(used := np.flatnonzero(sums[span].any(axis=1))):
                    yield number, (used, sums[span][used])

        def added(received: tuple[int, list[Any]]) -> tuple[slice, NDArray]:
            span = spans[received[0]]
            total = np.zeros((span.stop - span.start, width))
            for used, sums in received[1]:
                earlier = total[used]
                total[used] = earlier + sums
                if has_times:
                    firsts = np.where(earlier[:, EVENTS], earlier[:, FIRST_TIME], np.inf)
                    total[used, FIRST_TIME] = np.minimum(firsts, sums[:, FIRST_TIME])
            return span, total

        whole = np.zeros((self.items, width))
        parts = self.shards.flat_map(sent).routed(self.ranges).map(added)
        for span, total in parts.collect(whole.nbytes):
            whole[span] = total
        return whole

    def counts(self, settings: HybridSettings, clock: Clock) -> Counts:
        window = window_of(settings, clock)
        sums = self.summed(lambda s: s.sums(clock, window, task_threads()), OF_SALES.stop, True)
        return Counts(sums, clock)

    def neighbours(
        self,
        settings: HybridSettings,
        counts: Counts,
        only: NDArray | None = None,
        with_transitions: bool = True,
    ) -> Neighbours:
        """With `only`, the rows of all other items are empty."""
        sums, window, is_ordered = (
            counts.sums,
            window_of(settings, counts.clock),
            counts.clock.unit > 0,
        )
        is_wanted, totals = sums[:, EVENTS] > 0, sums[:, OF_NEARNESS].copy()
        if only is not None:
            is_wanted &= np.bincount(only, minlength=self.items) > 0
        ranges, kept = even_ranges(sums[:, EVENTS] * is_wanted, self.ranges), settings.neighbours
        job = NeighbourJob(ranges, is_wanted, totals, is_ordered, window, kept, with_transitions)
        empty: list[NDArray] = [np.empty(0, np.int32), np.empty(0, np.float32)]
        empty += [np.empty((0, 3), np.uint16)] * (is_ordered and with_transitions)
        most = np.minimum(totals[is_wanted, 2], kept).sum()
        indptr, (ids, values, *shares) = self._counted_table(job, NeighbourJob.sent, empty, most)
        return Neighbours(
            Rows(indptr, ids, self.items, values),
            shares[0] if shares else None,
            sums[:, OF_HABITS].copy() if is_ordered else None,
        )

    def companions(self, clock: Clock, before: float) -> Companions:
        """The table of the orders before that time."""

        def weighed(shard: Shard) -> list[tuple[Orders, NDArray]]:
            assert shard.orders
            orders = shard.orders.take(np.flatnonzero(shard.orders.times < before))
            return [(orders, order_weights(orders, clock))] * bool(len(orders.times))

        def sums_of(part: Any) -> NDArray:
            """With each order's weights also shared out among its lines, to add up to them."""
            orders, weights = part
            shares = weights[:, :3] / orders.items.counts[:, None]
            return np.hstack([item_sums(orders, weights), orders.items.to_scipy().T @ shares])

        counting = replace(self, shards=self.shards.flat_map(weighed))
        sums, shares = np.hsplit(counting.summed(sums_of, 9, False), [6])
        job = CompanionJob(even_ranges(sums[:, 0], self.ranges), sums)
        empty: list[NDArray] = [np.empty(0, np.int32), np.empty((0, 3), np.uint16)]
        most = KEPT * int(np.count_nonzero(sums[:, 0]))
        indptr, (ids, values) = counting._counted_table(
            job, lambda j, part: j.sent(*part), empty, most
        )
        return Companions.from_sums(Rows(indptr, ids, self.items, values), sums, shares.sum(axis=0))

    def _counted_table(
        self, job: Any, send: Callable[[Any, Any], Any], empty: list[NDArray], most_entries: float
    ) -> tuple[NDArray[np.int64], list[NDArray]]:
        """A table's offsets, and the columns of its entries, which are like those in `empty`."""
        with Shared(self.shards.frame.sparkSession.sparkContext, job) as shared:
            sent = self.shards.flat_map(lambda shard: send(shared.value, shard))
            rows = sent.routed(self.ranges).map(
                lambda got: (got[0], shared.value.rows(*got, task_threads()))
            )
            parts = dict(rows.collect(14 * most_entries + 8 * self.items))
        lengths, columns = np.zeros(self.items, np.int64), []
        for number, part in parts.items():
            lengths[job.ranges[number]] = part.pop(0)
        for nothing in empty:  # one at a time, so that the table is not held twice
            columns.append(np.concatenate([nothing, *(parts[n].pop(0) for n in sorted(parts))]))
        return np.append(0, np.cumsum(lengths)), columns
