"""Some users' part of a fit, and its part of the sums for each item."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ...arrays.rows import Rows
from ...data.orders import Orders
from ...history.histories import Clock, UserLog
from ...history.ledger import Ledger
from ...history.sales import best_sellers
from ..cuts import trends_in
from ..habits import HABITS, habits_of
from ..neighbours import Counter
from ..orders.state import of_purchases
from ..task import training_log
from .merging import Merged

# The columns of a shard's `sums`. All add up over shards, but for the first time.
FIRST_TIME, EVENTS, USERS = map(HABITS.index, ("first time", "events", "users"))
OF_HABITS, OF_TRENDS, OF_NEARNESS, OF_SALES = slice(0, 6), slice(6, 8), slice(8, 11), slice(11, 13)


class Shard(NamedTuple):
    """The pairs, events and orders of some users, with all that they have."""

    rows: Rows
    log: UserLog
    entries: NDArray[np.int32]  # of `rows`, for each event
    keys: NDArray[np.uint64]  # for each user: a hash of their id
    orders: Orders | None = None
    sold: csr_matrix | None = None  # two rows: each item's buyers, and its decayed sales

    @classmethod
    def from_merged(
        cls,
        merged: Merged,
        keys: NDArray,
        kinds: list[str],
        sales_clock: Clock,
        has_values: bool,
        has_orders: bool,
    ) -> "Shard":
        events, rows = merged.events, merged.rows
        target = (events.origin or {})["target"]
        log, entries, _ = training_log(rows, events, kinds, target, None)
        orders = Orders.from_events(of_purchases(events, rows), target) if has_orders else None
        ledger = Ledger.from_interactions(merged.pairs)
        sales = best_sellers(events, ledger, sales_clock)
        sold = csr_matrix([ledger.buyers, sales.totals() if sales else 0.0 * ledger.buyers])
        rows = rows if has_values else replace(rows, values=None)
        return cls(rows, log, entries, keys, orders, sold)

    def where(self, is_kept: NDArray[np.bool_]) -> "Shard":
        """A shard with these events and their pairs, and no orders or sales."""
        is_left = np.zeros(len(self.rows.indices), bool)
        is_left[entries := self.entries[is_kept]] = True
        entries = (np.cumsum(is_left, dtype=np.int32) - 1)[entries]
        return Shard(self.rows.where(is_left), self.log.where(is_kept), entries, self.keys)

    def sums(self, clock: Clock, window: int, threads: int) -> NDArray[np.float64]:
        """For each item: its habits, its trends, its totals of nearness and any sales."""
        items = self.rows.columns
        trends = trends_in(self.rows, self.entries, self.log, clock)
        nearness = Counter(self.log, items, clock.unit > 0, window, threads).totals()
        of_trends = (trend.totals() for trend in trends)
        sold = np.zeros((2, items)) if self.sold is None else self.sold.toarray()
        return np.column_stack([habits_of(self.log, items), *of_trends, nearness, *sold])
