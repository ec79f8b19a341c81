"""The signals as the events before a cut give them, and what users went on to take."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..history.histories import Clock, Histories, UserLog
from ..history.pasts import trends_of
from ..history.trend import Trend
from ..kernels.arguments import UserQueries
from .parts import GrowingTaste, Parts, neighbours_in
from .scoring import Geometry, Scorer, user_queries
from .task import Moment, Task


class Pairs(NamedTuple):
    """What users had before a cut, and what they went on to take."""

    is_earlier: NDArray[np.bool_]  # for each event
    moment: Moment
    seen: Rows  # with the values that train
    barred: Rows  # from a list of unseen items
    wanted: Rows  # of users with earlier events, and of any item
    is_known: NDArray[np.bool_]  # for each of those: whether its item has earlier events
    is_repeat: NDArray[np.bool_]

    @classmethod
    def from_marks(
        cls, task: Task, is_earlier: NDArray, is_later: NDArray, moment: Moment
    ) -> "Pairs":
        def entries_of(events: NDArray[np.bool_]) -> NDArray[np.bool_]:
            marks = np.zeros(len(task.rows.indices), bool)
            marks[task.entries[events]] = True
            return marks

        is_barred = entries_of(is_earlier)
        barred = replace(seen := task.rows.where(is_barred), values=None)
        if task.target is not None:
            is_target = task.log.kinds == task.kinds.index(task.target)
            is_barred, is_later = entries_of(is_earlier & is_target), is_later & is_target
            barred = replace(task.rows, values=None).where(is_barred)
        is_wanted = entries_of(is_later) & np.repeat(seen.counts > 0, task.rows.counts)
        wanted = replace(task.rows, values=None).where(is_wanted)
        is_known = seen.column_counts()[wanted.indices] > 0
        if task.first_times is not None:
            is_known |= task.first_times[wanted.indices] < moment.time
        return cls(is_earlier, moment, seen, barred, wanted, is_known, is_barred[is_wanted])

    @property
    def unseen(self) -> Rows:
        return self.wanted.where(self.is_known & ~self.is_repeat)


class Cut(NamedTuple):
    """The signals before a cut, for some users. All others have an empty history."""

    pairs: Pairs
    scorer: Scorer
    users: UserQueries
    parts: Parts | None  # with every user's history


class Cutter(Protocol):
    """Builds the signals at each cut, the earliest first."""

    def cut(
        self,
        pairs: Pairs,
        users: NDArray,
        epochs: int,
        meanwhile: Callable[[], object],
        of_sessions: NDArray[np.int32] | None,
    ) -> Cut:
        """The signals for these users, with a taste of so many epochs.

        `meanwhile` is other work to do beside that. `of_sessions` has the items of any later events
        that are to join the histories, for the next event's sake.
        """


class LocalCutter(NamedTuple):
    """A Cutter for a task that has all the events."""

    task: Task
    taste: GrowingTaste
    with_parts: bool

    def cut(
        self,
        pairs: Pairs,
        users: NDArray,
        epochs: int,
        meanwhile: Callable[[], object],
        of_sessions: NDArray[np.int32] | None,
    ) -> Cut:
        task, clock, kinds = self.task, pairs.moment.clock, len(self.task.kinds)
        theirs, has_sessions = items_of(pairs, users, of_sessions), of_sessions is not None

        def of_taste() -> tuple:
            fitted, tastes = self.taste.at_cut(pairs.seen, epochs, users)
            return fitted, tastes, Geometry.from_factors(*fitted[:2], task.threads)

        def of_histories(log: UserLog) -> tuple:
            trends = trends_in(task.rows, task.entries[pairs.is_earlier], log, clock)
            every = Histories.from_log(log, kinds, clock) if self.with_parts else None
            return every, Histories.from_log(log.take(users), kinds, clock), trends

        def of_log() -> list:
            log, items = task.log.where(pairs.is_earlier), task.rows.columns
            return task.together(
                lambda: of_histories(log),
                lambda: neighbours_in(task.settings, log, items, clock, theirs, has_sessions),
            )

        _, ((every, histories, trends), neighbours), (fitted, tastes, geometry) = task.in_stages(
            [meanwhile, of_log], [of_taste]
        )
        scorer = Scorer(geometry, fitted.counts, trends, neighbours)
        queries = queries_of(task, users, tastes, histories)
        return Cut(pairs, scorer, queries, every and Parts(fitted, every, neighbours))


def items_of(pairs: Pairs, users: NDArray, of_sessions: NDArray | None) -> NDArray[np.int32]:
    """The items whose neighbours these users' lists need."""
    theirs = replace(pairs.seen, values=None).take(users).indices
    return theirs if of_sessions is None else np.append(theirs, of_sessions)


def trends_in(rows: Rows, entries: NDArray, log: UserLog, clock: Clock) -> list[Trend]:
    """The trends of a log, whose events belong to those entries of the rows."""
    last_times = np.full(len(rows.indices), -np.inf)
    last_times[entries] = log.times  # of which the last one stays
    return trends_of(rows.indices, last_times, rows.columns, clock)


def queries_of(task: Task, users: NDArray, tastes: NDArray, histories: Histories) -> UserQueries:
    """A query for each of the task's users, which is empty but for these."""
    histories = replace(histories, indptr=np.pad(histories.indptr, (0, 1), "edge"))
    places = np.full(len(task.rows), len(users), np.int32)
    places[users] = np.arange(len(users))
    return replace(user_queries(np.pad(tastes, ((0, 1), (0, 0))), histories), rows=places)
