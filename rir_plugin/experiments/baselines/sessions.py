"""Two plain predictors of the next click that beat many networks (Ludewig and Jannach, 2018)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_matrix

from ...arrays.rows import Rows, grouped
from ...data.cuts import are_places
from ...history.histories import Clock, Histories, Log
from ...models.sessions import SessionBatch
from ...settings import Range, number, setting, whole
from .best_sellers import HALF_LIFE, HALF_LIFE_MEANING
from .personal import Personal, as_rows, weight_rows

_FADE = "What an item counts, over the one that came after it."
_LEAST_WEIGHT = 0.01


class _ByPlace(Personal):
    """A baseline that weighs a history's items by how many others have come since."""

    fade: float

    def _count(self, log: Log, shape: tuple[int, int]) -> None:
        super()._count(log, shape)
        by_user = log.by_user(shape[0] + 1)  # the last is nobody
        histories = Histories.from_log(by_user, 0, Clock(0, 0))
        self._latest_first = replace(histories.rows, columns=shape[1])

    def _weights(self, sessions: SessionBatch) -> Rows:
        stored = self._latest_first.take(sessions.users % len(self._latest_first))
        owners = np.append(stored.owners()[::-1], sessions.items.owners())
        log = Log.from_pairs(owners, np.append(stored.indices[::-1], sessions.items.indices), 0)
        merged = Histories.from_log(log.by_user(len(stored)), 0, Clock(0, 0)).rows
        places = np.arange(len(merged.indices)) - merged.indptr[merged.owners()]
        weights = (self.fade**places).astype(np.float32)
        return replace(merged, columns=stored.columns, values=weights).where(
            weights >= _LEAST_WEIGHT
        )


@dataclass(eq=False, kw_only=True)
class SequentialRules(_ByPlace):
    """A baseline that counts what came after the latest items, the sooner the more."""

    fade: float = setting(0.3, number(0, 1), _FADE, Range(0, 0.95, 0.3))
    sharpness: float = setting(
        1.0, number(0, 10), "A pair counts its distance to minus this power.", Range(0, 3, 1)
    )
    power: float = setting(
        0.0, number(0, 1), "Of a candidate's count, which divides its rules.", Range(0, 0.8, 0)
    )
    window: int = setting(10, whole(1), "The most places between a pair's events.")

    def _count(self, log: Log, shape: tuple[int, int]) -> None:
        super()._count(log, shape)
        users, items = log.take(grouped(log.users, shape[0])[1])[:2]
        rules = csr_matrix((shape[1], shape[1]))
        for distance in range(1, self.window + 1):
            is_pair = users[distance:] == users[:-distance]
            pairs = items[:-distance][is_pair], items[distance:][is_pair]
            rules += csr_matrix(
                (np.full(is_pair.sum(), distance**-self.sharpness), pairs), rules.shape
            )
        rules = rules.multiply(np.bincount(items, minlength=shape[1]).clip(1) ** -self.power)
        self._table = weight_rows(rules.multiply(1 / np.asarray(rules.sum(axis=1)).clip(1e-30)))


@dataclass(eq=False, kw_only=True)
class SessionNeighbours(_ByPlace):
    """A baseline that lists the items of the recent sessions most like this one: V-SKNN."""

    fade: float = setting(0.7, number(0, 1), _FADE, Range(0.1, 1, 0.7))
    half_life: float = setting(3.0, HALF_LIFE, HALF_LIFE_MEANING, Range(0.1, 100, 3, log=True))
    neighbours: float = setting(
        100, number(1, 1e5), "The sessions whose items count.", Range(20, 1000, 100, log=True)
    )
    power: float = setting(
        0.0, number(0, 1), "Of a shared item's count, which divides it.", Range(0, 1, 0)
    )
    sample: int = setting(1000, whole(1), "The latest sessions of each item that are looked at.")

    def _count(self, log: Log, shape: tuple[int, int]) -> None:
        super()._count(log, shape)
        sessions, ends = self._latest_first, np.zeros(shape[0] + 1)
        # Times that only count each session's events leave the sessions' own order.
        times = log.users.astype(float) if are_places(log.times, log.users) else log.times
        ends[log.users] = times
        self._table = replace(sessions, values=np.ones(len(sessions.indices), np.float32))
        weights = Clock.from_times(np.sort(times)).decay(ends, self.half_life)
        weights = np.maximum(weights / np.sqrt(sessions.counts.clip(1)), 1e-15)
        order = np.argsort(-ends, kind="stable").astype(np.int32)
        by_item = sessions.take(order).transposed()
        holders, items = order[by_item.indices], by_item.owners()
        values = (weights[holders] * by_item.counts[items] ** -self.power).astype(np.float32)
        is_recent = np.arange(len(items)) - by_item.indptr[items] < self.sample
        self._holders = replace(by_item, indices=holders, values=values).where(is_recent)

    def _weights(self, sessions: SessionBatch) -> Rows:
        # A stored user would be their own nearest neighbour.
        owners = np.flatnonzero(sessions.users >= 0)
        entries = np.ones(len(owners)), (owners, sessions.users[owners])
        themselves = weight_rows(csr_matrix(entries, (len(sessions.users), len(self._table))))
        count = min(round(self.neighbours), len(self._table))
        nearest = self._best_of_product(
            super()._weights(sessions), self._holders, count, themselves
        )
        return as_rows(nearest, len(self._table))
