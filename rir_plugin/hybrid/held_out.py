"""The events that a fit sets aside to learn its weights from, for both horizons at once."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows, offsets_where
from ..kernels.arguments import SessionEvents, UserQueries
from .heads import PERIOD
from .periods import MOST_USERS
from .task import SHARE, Moment, Task

# A case for each user and for so many pairs, which is how the rest of a fit's time grows.
_FEWEST_CASES, _MOST_CASES, _PAIRS_PER_CASE = 2000, 30_000, 50
_LONGEST_SESSION = 30  # of a user's held-out events; their later ones are no cases
_PERIOD_USERS = 2 * MOST_USERS  # of whom some take only what they have had


class HeldOut(NamedTuple):
    """Marks on a log's events. Each user's held-out events are their last ones.

    On a large log, only a sample of those users is learnt from, so that the cut needs the
    neighbours of few items. All but `is_aside` and `moment` is of that sample.
    """

    is_aside: NDArray[np.bool_]
    is_later: NDArray[np.bool_]  # after the cut in time, for the coming days
    moment: Moment  # of that cut
    users: NDArray[np.int32]  # who have both
    cases: NDArray[np.int64]  # the held-out events to predict as a next event, by place among them
    items: NDArray[np.int32]  # of the held-out events


def case_count(rows: Rows) -> int:
    """How many next events a fit learns from, if the log has so many."""
    return min(max(len(rows) + len(rows.indices) // _PAIRS_PER_CASE, _FEWEST_CASES), _MOST_CASES)


def held_out(task: Task, generator: np.random.Generator) -> HeldOut:
    """Sets aside the latest tenth, and where that gives few cases, other users' last events."""
    log, (time, clock) = task.log, task.moments[0]
    if not task.clock.unit:
        is_later = generator.random(len(log.items)) < SHARE
        aside = np.diff(offsets_where(log.indptr, is_later))
        is_asked = _asked_users(task, is_later, 0 * aside, generator)
        users, none = np.flatnonzero((aside > 0) & is_asked).astype(np.int32), aside[:0]
        of_asked = is_later & log.for_each_event(is_asked)
        return HeldOut(is_later, of_asked, Moment(np.inf, task.clock), users, none, log.items[:0])
    if PERIOD not in task.horizons:
        time, clock = np.inf, task.clock
    is_later, lengths = log.times >= time, np.diff(log.indptr)
    aside = np.diff(offsets_where(log.indptr, is_later))

    def case_counts() -> NDArray:
        """A user's very first event is no case."""
        return np.minimum(aside, _LONGEST_SESSION) - ((aside == lengths) & (aside > 0))

    wanted = case_count(task.rows)
    if (lacking := wanted - case_counts().sum()) > 0:
        dormant = generator.permutation(np.flatnonzero((aside == 0) & (lengths > 1)))
        dormant, each = dormant[:lacking], -(-lacking // max(len(dormant), 1))
        aside[dormant] = np.clip(lengths[dormant] * SHARE, 1, each)
    is_asked = _asked_users(task, is_later, case_counts(), generator)
    counts = case_counts() * is_asked
    firsts = np.cumsum(aside) - aside + (aside == lengths) - (np.cumsum(counts) - counts)
    cases = generator.permutation(np.repeat(firsts, counts) + np.arange(counts.sum()))[:wanted]
    runs = np.column_stack([lengths - aside, aside]).ravel()
    is_aside = np.repeat(np.tile([False, True], len(lengths)), runs)
    users = np.flatnonzero((aside > 0) & (aside < lengths) & is_asked).astype(np.int32)
    of_asked = log.for_each_event(is_asked)
    items = log.items[is_aside & of_asked]
    return HeldOut(is_aside, is_later & of_asked, Moment(time, clock), users, cases, items)


def _asked_users(
    task: Task, is_later: NDArray[np.bool_], cases: NDArray, generator: np.random.Generator
) -> NDArray[np.bool_]:
    """Marks enough users for both horizons, given each one's number of cases."""
    log, is_asked = task.log, np.full(len(cases), not task.is_large)
    if not task.is_large:
        return is_asked
    later = np.diff(offsets_where(log.indptr, is_later))
    has_period = (later > 0) & (later < np.diff(log.indptr))
    if task.target is not None:
        is_target = log.kinds == task.kinds.index(task.target)
        has_period &= np.diff(offsets_where(log.indptr, is_later & is_target)) > 0
    order = generator.permutation(np.flatnonzero(has_period | (cases > 0)))
    is_asked[order[has_period[order]][:_PERIOD_USERS]] = True
    order = order[cases[order] > 0]
    is_asked[order[: np.cumsum(cases[order]).searchsorted(case_count(task.rows)) + 1]] = True
    return is_asked


class NextCases(NamedTuple):
    """Queries whose session is a user's held-out events so far, and the item that came next."""

    queries: UserQueries
    targets: NDArray[np.int32]
    users: NDArray[np.int32]

    @property
    def wanted(self) -> Rows:
        return Rows(np.arange(len(self.targets) + 1), self.targets, 0)


def next_cases(
    task: Task, marks: HeldOut, users: UserQueries, generator: np.random.Generator
) -> NextCases:
    """`users` has the stored histories. Some lose their times or kinds, as a request may."""
    aside, cases = task.log.where(marks.is_aside), marks.cases
    is_timed, has_kinds = generator.random((2, len(users))) < [[0.5 * (not task.has_places)], [0.5]]
    times = np.where(aside.for_each_event(is_timed), aside.times, np.nan)
    weights = np.where(np.isnan(times), 1, marks.moment.clock.fading(aside.times)).astype(
        np.float32
    )
    owners = (aside.indptr.searchsorted(cases, "right") - 1).astype(np.int32)
    spans = np.column_stack([aside.indptr[owners], cases, is_timed[owners]])
    kinds = np.where(aside.for_each_event(has_kinds), aside.kinds, np.int8(-1))
    events = SessionEvents(aside.items, times, weights, kinds)
    return NextCases(replace(users[owners], spans=spans, events=events), aside.items[cases], owners)
