"""What the hybrid remembers of a user's items: when, how often, and by what kind of event."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..data.events import Events
from ..data.kinds import Kinds, Meaning, folded
from ..kernels import histories
from .doubtful_times import believed_count, first_doubtful

MOST_KINDS = 6  # the most frequent; others count as events of no kind
_HALF_LIFE = 0.5  # of a repeat, in the events' median age


class Log(NamedTuple):
    """Events in the order in which they happened. Equal times keep the source's order."""

    users: NDArray[np.int32]
    items: NDArray[np.int32]
    times: NDArray[np.float64]
    kinds: NDArray[np.int8]  # a place among the names, or -1

    def take(self, rows: NDArray | slice) -> "Log":
        return Log._make(column[rows] for column in self)

    def then(self, later: "Log") -> "Log":
        return Log._make(
            np.append(column, getattr(later, name)) for name, column in self._asdict().items()
        )

    @classmethod
    def from_events(
        cls, events: Events, kinds: list[str], moment: float, target: str | None = None
    ) -> "Log":
        """Sorts the events, without negative feedback.

        One with no time happens at `moment`, and one with no kind is of the target's.
        """
        places = {folded(name): place for place, name in enumerate(kinds)}
        if target is not None:
            places[""] = places.get(folded(target), -1)
        codes = np.full(len(events), places.get("", -1), np.int8)
        wanted = np.ones(len(events), bool) if events.values is None else events.values > 0
        if events.kinds is not None:
            event_kinds = Kinds.from_names(events.kinds)
            by_code = np.array([places.get(folded(n), -1) for n in event_kinds.names], np.int8)
            codes = by_code[event_kinds.codes]
            wanted &= event_kinds.meanings(target) < Meaning.UNDO
        times = np.full(len(events), moment) if events.times is None else events.times
        log = cls(
            events.users.astype(np.int32), events.items.astype(np.int32), times.astype(float), codes
        )
        order = np.argsort(times, kind="stable")
        return log.take(order[wanted[order]])

    @classmethod
    def from_pairs(cls, users: NDArray, items: NDArray, moment: float) -> "Log":
        count = len(users)
        return cls(
            users.astype(np.int32),
            items.astype(np.int32),
            np.full(count, moment, float),
            np.full(count, -1, np.int8),
        )


class Clock(NamedTuple):
    """A model's present moment, and its unit of time: the median age of the events."""

    present: float
    unit: float  # the events' median age at the fit; 0 where they have no order

    @classmethod
    def from_times(cls, times: NDArray) -> "Clock":
        """The clock of increasing times. Those far ahead, as mistyped years are, set nothing."""
        if not len(times):
            return cls(0.0, 0.0)
        times = times[: believed_count(times)]
        present = float(times[len(times) - 1 - len(times) // 2000])
        return cls(present, present - float(times[len(times) // 2]) or present - float(times[0]))

    def decay(self, times: NDArray, half_life: float) -> NDArray[np.float64]:
        if not self.unit:
            return np.ones(len(times))
        return np.exp2(np.minimum(times - self.present, 0) / (self.unit * half_life))

    def after(self, times: NDArray, ahead: NDArray) -> "Clock":
        """The clock as later events leave it, whose times must increase.

        `ahead` has the times that it has not believed so far, which the new ones may bear out.
        """
        times = times[times < first_doubtful(self.present, self.unit, np.append(times, ahead))]
        if not len(times):
            return self
        # A mistyped year must not end every trend, so few events move it only a little.
        likely = times[times <= max(times[(len(times) - 1) // 2], self.present) + 2 * self.unit]
        furthest = self.present + self.unit * max(0.02, len(likely) / 200)
        return self._replace(
            present=min(max(self.present, Clock.from_times(likely).present), furthest)
        )

    def fading(self, moments: NDArray) -> NDArray[np.float64]:
        """What is left at present of a repeat that counted 1 at each of those moments."""
        return self.decay(moments, _HALF_LIFE)


@dataclass(frozen=True, eq=False)
class Histories:
    """Each user's distinct items, the latest first, with their last times and counts."""

    indptr: NDArray[np.int64]
    items: NDArray[np.int32]  # each user's, the latest first
    times: NDArray[np.float64]  # of a pair's last event
    counts: NDArray[np.float32]  # [pairs, 2 + kinds]: its events, those decayed, and so by kind
    clock: Clock

    @classmethod
    def from_log(cls, log: Log, users: int, kinds: int, clock: Clock) -> "Histories":
        """The histories of so many users, as of that clock."""
        size, log = len(log.users), Log._make(map(np.ascontiguousarray, log))
        indptr, counts = np.empty(users + 1, np.int64), np.zeros((size, 2 + kinds), np.float32)
        items, times = np.empty(size, np.int32), np.empty(size)
        weights = clock.fading(log.times).astype(np.float32)
        item_count = int(log.items.max(initial=0)) + 1
        histories.merge_events(
            *grouped(log.users, users), log, weights, item_count, indptr, items, times, counts
        )
        pairs = slice(indptr[-1])
        return cls(indptr, items[pairs].copy(), times[pairs].copy(), counts[pairs].copy(), clock)

    @property
    def rows(self) -> Rows:
        return Rows(self.indptr, self.items, 0)

    def take(self, users: NDArray) -> "Histories":
        chosen = replace(self.rows, values=np.arange(len(self.items))).take(users)
        columns = self.times[chosen.values], self.counts[chosen.values]
        return Histories(chosen.indptr, chosen.indices, *columns, self.clock)

    def adding(self, log: Log, users: int, clock: Clock) -> "Histories":
        """The histories with these events too, for so many users, as of that clock."""
        fresh = np.empty((len(log.users), self.counts.shape[1]), np.float32)
        fresh[:, 0], fresh[:, 1] = 1, clock.fading(log.times)
        fresh[:, 2:] = fresh[:, 1:2] * (log.kinds[:, None] == np.arange(fresh.shape[1] - 2))
        earlier = self.counts[::-1].copy()
        earlier[:, 1:] *= clock.fading(np.array([self.clock.present]))
        owners = np.concatenate([self.rows.owners()[::-1], log.users])
        items, times = (
            np.concatenate([self.items[::-1], log.items]),
            np.concatenate([self.times[::-1], log.times]),
        )
        order = np.argsort(times, kind="stable")[::-1]
        order = order[grouped(owners[order], users)[1]]
        # Within a user the latest comes first, so a pair's first entry is its last event.
        by_pair = _stable_order(items[order])
        keys = (items[order].astype(np.int64) << 32 | owners[order])[by_pair]
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        counts = np.zeros((len(order), fresh.shape[1]), np.float32)
        if len(starts):
            counts[by_pair[starts]] = np.add.reduceat(
                np.concatenate([earlier, fresh])[order[by_pair]], starts
            )
        last = counts[:, 0] > 0
        indptr = np.concatenate([[0], np.cumsum(np.bincount(owners[order[last]], minlength=users))])
        return Histories(indptr, items[order[last]], times[order[last]], counts[last], clock)

    def matching(self, rows: Rows) -> "Histories":
        """The histories with just the pairs in `rows`. New pairs happen at present."""
        kept = rows.holds(self.rows.owners(), self.items)
        left = self.rows.where(kept)
        trimmed = replace(
            self,
            indptr=left.indptr,
            items=left.indices,
            times=self.times[kept],
            counts=self.counts[kept],
        )
        if len(left.indices) == len(rows.indices) and len(left) == len(rows):
            return trimmed
        owners = rows.owners()
        new = ~np.isin(
            owners.astype(np.int64) << 32 | rows.indices,
            left.owners().astype(np.int64) << 32 | left.indices,
        )
        return trimmed.adding(
            Log.from_pairs(owners[new], rows.indices[new], self.clock.present),
            len(rows),
            self.clock,
        )


def _stable_order(keys: NDArray) -> NDArray:
    count = int(keys.max(initial=0)) + 1
    return np.argsort(keys, kind="stable") if count > len(keys) else grouped(keys, count)[1]


def grouped(keys: NDArray, count: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Offsets and a stable order by key, in linear time."""
    rows = Rows(np.arange(len(keys) + 1), keys.astype(np.int32, copy=False), count).transposed()
    return rows.indptr, rows.indices.astype(np.int64)
