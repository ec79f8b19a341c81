"""What the hybrid remembers of a user's items: when, how often, and by what kind of event."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows, gathered, grouped, offsets_where
from ..data.events import Events
from ..data.kinds import Kinds, Meaning, folded
from ..kernels import histories
from ..runtime.threads import even_blocks
from .doubtful_times import believed_count, first_doubtful

MOST_KINDS = 6  # the most frequent; others count as events of no kind
_HALF_LIFE = 0.5  # of a repeat, in the events' median age
_EVENTS_AT_ONCE = 1 << 15  # whose intermediate results stay in the cache


class Log(NamedTuple):
    """Events that say yes. Of two at one time, the later row is the later event."""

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
        """The events in the source's order, without negative feedback.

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
        users, items = (np.asarray(side, np.int32) for side in (events.users, events.items))
        log = cls(users, items, np.asarray(times, float), codes)
        return log if wanted.all() else log.take(wanted)

    def by_time(self) -> "Log":
        return self.take(np.argsort(self.times, kind="stable"))

    def by_user(self, users: int, threads: int = 1) -> "UserLog":
        indptr, order = grouped(self.users, users)
        times = gathered(self.times, order, threads)
        goes_back = np.concatenate([[False], times[1:] < times[:-1], [False]])
        goes_back[indptr] = False
        if goes_back.any():
            del order, times
            return self.by_time().by_user(users, threads)
        items, kinds = (gathered(column, order, threads) for column in (self.items, self.kinds))
        return UserLog(indptr, items, times, kinds)

    @classmethod
    def from_pairs(cls, users: NDArray, items: NDArray, moment: float) -> "Log":
        count = len(users)
        return cls(
            users.astype(np.int32),
            items.astype(np.int32),
            np.full(count, moment, float),
            np.full(count, -1, np.int8),
        )


class UserLog(NamedTuple):
    """A log's events user by user, each one's in the order in which they happened."""

    indptr: NDArray[np.int64]
    items: NDArray[np.int32]
    times: NDArray[np.float64]
    kinds: NDArray[np.int8]

    def where(self, keep: NDArray[np.bool_]) -> "UserLog":
        return self._select(offsets_where(self.indptr, keep), keep)

    def take(self, users: NDArray) -> "UserLog":
        return self._select(*Rows(self.indptr, self.items, 0).entries_of(users))

    def _select(self, indptr: NDArray[np.int64], events: NDArray) -> "UserLog":
        return UserLog(indptr, self.items[events], self.times[events], self.kinds[events])

    def for_each_event(self, of_users: NDArray) -> NDArray:
        return np.repeat(of_users, np.diff(self.indptr))

    def entries_in(self, rows: Rows) -> NDArray[np.int32]:
        """The place of each event's pair among the entries of the users' rows, or -1."""
        entries = np.empty(len(self.items), np.int32)
        histories.find_entries(self, rows, entries)
        return entries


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
    def from_log(cls, log: UserLog, kinds: int, clock: Clock) -> "Histories":
        """The histories as of that clock."""
        size, indptr = len(log.items), np.empty_like(log.indptr)
        columns = np.empty(size, np.int32), np.empty(size), np.zeros((size, 2 + kinds), np.float32)
        weights = np.empty(size, np.float32)
        for block in even_blocks(size, _EVENTS_AT_ONCE):
            weights[block] = clock.fading(log.times[block])
        histories.merge_events(log, weights, log.items.max(initial=0) + 1, indptr, *columns)
        for column in columns:
            column.resize((indptr[-1], *column.shape[1:]), refcheck=False)
        return cls(indptr, *columns, clock)

    @property
    def rows(self) -> Rows:
        return Rows(self.indptr, self.items, 0)

    def take(self, users: NDArray) -> "Histories":
        indptr, pairs = self.rows.entries_of(users)
        columns = self.items[pairs], self.times[pairs], self.counts.take(pairs, 0)
        return Histories(indptr, *columns, self.clock)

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
