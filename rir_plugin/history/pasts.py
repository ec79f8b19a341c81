"""All users' histories and the items' trends, in a form that an update changes quickly."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays.patched import Entries, Ragged
from ..runtime.locks import cached_property
from .histories import Clock, Histories
from .trend import Sales, Trend

HALF_LIVES = (0.15, 0.02)  # of the two trends, in the events' median age


@dataclass(frozen=True, eq=False)
class Pasts:
    """All users' histories in a form that updates can patch, with the items' trends."""

    rows: Ragged  # as in Histories, and the moment up to which the counts have decayed
    users: int
    trends: list[Trend]
    has_absent_users: bool = False  # who count in the trends, and have no history here

    @classmethod
    def from_histories(
        cls, histories: Histories, items: int, trend_sums: NDArray | None = None
    ) -> "Pasts":
        """If these are only some of the users, `trend_sums` has the trends of all."""
        if trend_sums is None:
            trends = trends_of(histories.items, histories.times, items, histories.clock)
        else:
            trends = trends_from_sums(trend_sums, histories.clock)
        users = len(histories.indptr) - 1
        pasts = cls(Ragged(_entries(histories)), users, trends, trend_sums is not None)
        vars(pasts)["whole"] = histories
        return pasts

    @property
    def clock(self) -> Clock:
        return self.trends[0].clock

    @property
    def is_whole(self) -> bool:
        return "whole" in vars(self)

    @cached_property
    def whole(self) -> Histories:
        return self.take(np.arange(self.users))

    def take(self, users: NDArray) -> Histories:
        if len(users) == 1:
            row = self.rows.row(users.item())
            indptr, columns = np.array([0, len(row[0])]), [row[0], row[1], row[2].copy(), row[3]]
        else:
            indptr, [*columns] = self.rows.take(users)
        items, times, counts, moments = columns
        counts[:, 1:] *= self.clock.fading(moments)[:, None]
        return Histories(indptr, items, times, counts, self.clock)

    def replacing(self, users: NDArray, histories: Histories, items: int) -> "Pasts":
        """Replaces these distinct users' histories, and takes the clock from `histories`."""
        both = zip(_sales(self.take(users), -1.0), _sales(histories, 1.0), strict=True)
        sales = Sales._make(map(np.concatenate, both))
        return Pasts(
            self.rows.replacing(users, _entries(histories)),
            max(self.users, int(users.max(initial=-1)) + 1),
            [trend.adding(sales, items, histories.clock) for trend in self.trends],
            self.has_absent_users,
        )

    @property
    def trend_sums(self) -> NDArray[np.float64]:
        return np.array([trend.totals() for trend in self.trends])

    def with_users(self, kept: NDArray, items: int) -> "Pasts":
        """The pasts with no trace of the other users."""
        if not self.has_absent_users:
            return Pasts.from_histories(self.take(kept), items)
        leaving = np.setdiff1d(np.arange(self.users), kept)
        rest = self.replacing(leaving, self.take(np.full(len(leaving), self.users)), items)
        return Pasts.from_histories(self.take(kept), items, rest.trend_sums.clip(0))


def trends_of(items: NDArray, times: NDArray, count: int, clock: Clock) -> list[Trend]:
    """The trends of so many items, from each pair's last time. Minus infinity is never."""
    sales = Sales(items, times, np.broadcast_to(1.0, len(items)))
    return [Trend(life, clock, np.empty(0)).adding(sales, count, clock) for life in HALF_LIVES]


def trends_from_sums(sums: NDArray[np.float64], clock: Clock) -> list[Trend]:
    return [Trend(life, clock, row) for life, row in zip(HALF_LIVES, sums, strict=True)]


def _entries(histories: Histories) -> Entries:
    moments = np.broadcast_to(histories.clock.present, len(histories.items))
    return Entries(histories.indptr, (histories.items, histories.times, histories.counts, moments))


def _sales(histories: Histories, sign: float) -> Sales:
    return Sales(histories.items, histories.times, np.broadcast_to(sign, len(histories.items)))
