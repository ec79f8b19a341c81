"""Which events make an order."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..arrays.rows import Rows
from .cuts import later_events
from .events import Events, meanings_of
from .id_map import IdMap
from .kinds import Meaning

LARGEST_CART = 10  # that is made from an order, to learn or to judge by


class Orders(NamedTuple):
    """Some orders, the earliest first."""

    items: Rows  # each one's distinct items, increasing
    users: NDArray[np.int32]  # -1 for a guest
    times: NDArray[np.float64]  # of its first line; 0 in a log with none

    @classmethod
    def from_events(cls, events: Events, target: str | None) -> "Orders":
        """The orders of users and of guests, on the events' items.

        Lines that share an order's id are one. So are a user's other purchases at one moment.
        """
        parts = [_lines(events, events.users, events.items, target)]
        if (guests := events.guests) is not None:
            items = IdMap(events.item_ids).find(guests.item_ids)[guests.items]
            items[_are_claimed(guests, items, events)] = -1
            parts.append(_lines(guests, np.full(len(guests), -1), items, target))
        keys, users, items, times = map(np.concatenate, zip(*parts, strict=True))
        by_time = np.argsort(times, kind="stable")
        numbers, distinct = pd.factorize(keys[by_time])
        firsts = by_time[np.diff(np.maximum.accumulate(numbers), prepend=-1) > 0]
        shape = len(distinct), len(events.item_ids)
        lines = csr_matrix((np.ones(len(keys), bool), (numbers, items[by_time])), shape)
        rows = Rows(lines.indptr.astype(np.int64), lines.indices.astype(np.int32), shape[1])
        return cls(rows, users[firsts].astype(np.int32), times[firsts])

    def take(self, numbers: NDArray) -> "Orders":
        return Orders(self.items.take(numbers), *(column[numbers] for column in self[1:]))

    def are_latest(self, share: float) -> NDArray[np.bool_]:
        """Marks about that share of the orders: the latest, or with no times the source's last."""
        has_times = self.times[0] < self.times[-1]
        return later_events(self.times if has_times else np.arange(len(self.times)), share)

    def halved(self, generator: np.random.Generator, most: int = LARGEST_CART) -> tuple[Rows, Rows]:
        """A random half of each order as its cart, up to so many items, and the rest of it."""
        owners = self.items.owners()
        shuffled = np.argsort(owners + generator.random(len(owners)), kind="stable")
        places = np.empty(len(owners), np.int64)
        places[shuffled] = np.arange(len(owners)) - self.items.indptr[owners]
        is_in_cart = places < np.minimum(self.items.counts // 2, most)[owners]
        return self.items.where(is_in_cart), self.items.where(~is_in_cart)


def _are_claimed(guests: Events, items: NDArray, events: Events) -> NDArray[np.bool_]:
    """Marks the guests' lines that the log also has with a user, as after a sign-up."""
    if guests.order_ids is None or events.order_ids is None:
        return np.zeros(len(guests), bool)
    rows = pd.Series(events.order_ids).isin(guests.order_ids[guests.order_ids != 0]).to_numpy()
    claimed = events.order_ids[rows].astype(np.int64) << 31 | events.items[rows]
    return np.isin(guests.order_ids.astype(np.int64) << 31 | items, claimed)


def _lines(events: Events, users: NDArray, items: NDArray, target: str | None) -> list[NDArray]:
    """The key of each purchase's order, and its user, item and time."""
    is_line = items >= 0 if events.values is None else (items >= 0) & (events.values > 0)
    if (meanings := meanings_of(events, target)) is not None:
        is_line &= meanings == Meaning.PURCHASE if target else meanings < Meaning.UNDO
    times = np.zeros(len(events)) if events.times is None else events.times
    ids = (
        np.zeros(len(events), np.int64)
        if events.order_ids is None
        else events.order_ids.astype(np.int64)
    )
    if events.times is None:
        is_line &= ids != 0
    if (lacks_id := is_line & (ids == 0)).any():
        ids[lacks_id] = (1 << 32) + pd.factorize(times[lacks_id])[0]
    keys = (users.astype(np.int64) << 33) + ids
    return [column[is_line] for column in (keys, users, items, times)]
