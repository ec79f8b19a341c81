"""The events that a fit sets aside to learn its weights from, for both horizons at once."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..data.cuts import later_events
from ..history.histories import Clock, Log, grouped
from ..kernels.arguments import SessionEvents, UserQueries

SHARE = 0.1
# A case for each user and for so many pairs, which is how the rest of a fit's time grows.
_FEWEST_CASES, _MOST_CASES, _PAIRS_PER_CASE = 2000, 30_000, 50
_LONGEST_SESSION = 30  # of a user's held-out events; their later ones are no cases


class HeldOut(NamedTuple):
    """Marks on a log's events. Each user's held-out events are their last ones."""

    is_aside: NDArray[np.bool_]
    is_later: NDArray[np.bool_]  # after the cut in time, for the coming days
    is_case: NDArray[np.bool_]  # to be predicted as a next event


def case_count(rows: Rows) -> int:
    """How many next events a fit learns from, if the log has so many."""
    return min(max(len(rows) + len(rows.indices) // _PAIRS_PER_CASE, _FEWEST_CASES), _MOST_CASES)


def held_out(log: Log, rows: Rows, has_period: bool, generator: np.random.Generator) -> HeldOut:
    """Sets aside the latest tenth, and where that gives few cases, other users' last events."""
    if not Clock.from_times(log.times).unit:
        is_later = generator.random(len(log.users)) < SHARE
        return HeldOut(is_later, is_later, np.zeros_like(is_later))
    is_later = later_events(log.times, SHARE) if has_period else np.zeros(len(log.users), bool)
    users = len(rows)
    indptr, order = grouped(log.users, users)
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order)) - indptr[log.users[order]]
    lengths = np.diff(indptr)
    earlier = lengths - np.bincount(log.users[is_later], minlength=users)

    def possible_cases() -> NDArray:
        into_session = places - earlier[log.users]
        return np.flatnonzero(
            (places > 0) & (into_session >= 0) & (into_session < _LONGEST_SESSION)
        )

    wanted = case_count(rows)
    if (lacking := wanted - len(possible_cases())) > 0:
        dormant = generator.permutation(np.flatnonzero((earlier == lengths) & (lengths > 1)))
        dormant, each = dormant[:lacking], -(-lacking // max(len(dormant), 1))
        earlier[dormant] -= np.clip(lengths[dormant] * SHARE, 1, each).astype(np.int64)
    is_case = np.zeros(len(order), bool)
    is_case[generator.permutation(possible_cases())[:wanted]] = True
    return HeldOut(places >= earlier[log.users], is_later, is_case)


class NextCases(NamedTuple):
    """Queries whose session is a user's held-out events so far, and the item that came next."""

    queries: UserQueries
    targets: NDArray[np.int32]


def next_cases(
    log: Log,
    marks: HeldOut,
    users: UserQueries,
    clock: Clock,
    has_times: bool,
    generator: np.random.Generator,
) -> NextCases:
    """`users` has the stored histories. Some lose their times or kinds, as a request may."""
    indptr, order = grouped(log.users[marks.is_aside], len(users))
    aside = log.take(np.flatnonzero(marks.is_aside)[order])
    cases = generator.permutation(np.flatnonzero(marks.is_case[marks.is_aside][order]))
    is_timed = (generator.random(len(users)) < 0.5) & has_times
    times = np.where(is_timed[aside.users], aside.times, np.nan)
    weights = np.where(np.isnan(times), 1, clock.fading(aside.times)).astype(np.float32)
    rows = aside.users[cases]
    spans = np.column_stack([indptr[rows], cases, is_timed[rows]])
    kinds = np.where((generator.random(len(users)) < 0.5)[aside.users], aside.kinds, np.int8(-1))
    events = SessionEvents(aside.items, times, weights, kinds)
    return NextCases(replace(users, rows=rows, spans=spans, events=events), aside.items[cases])
