"""The signals as the events before a cut give them, and what users went on to take."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..history.histories import Clock, Histories
from ..history.pasts import trends_of
from ..kernels.arguments import UserQueries
from .parts import GrowingTaste, Parts, neighbours_in
from .scoring import Geometry, Scorer, user_queries
from .task import Task


class Pairs(NamedTuple):
    """What users had before a cut, and what they went on to take."""

    is_earlier: NDArray[np.bool_]  # for each event
    clock: Clock  # of those
    seen: Rows  # with the values that train
    barred: Rows  # from a list of unseen items
    wanted: Rows  # of users with earlier events, and of any item
    is_known: NDArray[np.bool_]  # for each of those: whether its item has earlier events
    is_repeat: NDArray[np.bool_]

    @classmethod
    def from_marks(
        cls, task: Task, is_earlier: NDArray, is_later: NDArray, clock: Clock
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
        return cls(is_earlier, clock, seen, barred, wanted, is_known, is_barred[is_wanted])

    @property
    def unseen(self) -> Rows:
        return self.wanted.where(self.is_known & ~self.is_repeat)


class Cut(NamedTuple):
    """The signals before a cut, for some users. All others have an empty history."""

    pairs: Pairs
    scorer: Scorer
    users: UserQueries
    parts: Parts | None  # with every user's history

    @classmethod
    def fitted(
        cls,
        task: Task,
        pairs: Pairs,
        users: NDArray,
        taste: GrowingTaste,
        epochs: int,
        meanwhile: Callable[[], object],
        has_sessions: bool = False,
        with_parts: bool = False,
    ) -> "Cut":
        """Takes the `taste` on to this cut. `meanwhile` is other work to do beside that.

        It `has_sessions` if later events are to join the histories, for the next event's sake.
        """
        log, items = task.log.where(pairs.is_earlier), task.rows.columns
        theirs = replace(pairs.seen, values=None).take(users).indices
        if has_sessions:
            theirs = np.append(theirs, task.log.items[~pairs.is_earlier])

        def of_taste() -> tuple:
            fitted, tastes = taste.at_cut(pairs.seen, epochs, users)
            return fitted, tastes, Geometry.from_factors(*fitted[:2], task.threads)

        def of_histories() -> tuple:
            last_times = np.full(len(task.rows.indices), -np.inf)
            last_times[task.entries[pairs.is_earlier]] = log.times  # of which the last one stays
            trends = trends_of(task.rows.indices, last_times, items, pairs.clock)
            every = Histories.from_log(log, len(task.kinds), pairs.clock) if with_parts else None
            return every, Histories.from_log(log.take(users), len(task.kinds), pairs.clock), trends

        (fitted, tastes, geometry), _, neighbours, (every, histories, trends) = task.together(
            of_taste,
            meanwhile,
            lambda: neighbours_in(task.settings, log, items, pairs.clock, theirs, has_sessions),
            of_histories,
        )
        histories = replace(histories, indptr=np.pad(histories.indptr, (0, 1), "edge"))
        places = np.full(len(task.rows), len(users), np.int32)
        places[users] = np.arange(len(users))
        queries = replace(user_queries(np.pad(tastes, ((0, 1), (0, 0))), histories), rows=places)
        scorer = Scorer(geometry, fitted.counts, trends, neighbours)
        return cls(pairs, scorer, queries, every and Parts(fitted, every, neighbours))
