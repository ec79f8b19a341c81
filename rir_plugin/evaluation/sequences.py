"""The splits of the next-item papers: whole sessions, and each user's last item."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..arrays.rows import checked_rows
from ..data.cuts import are_places, last_events, later_events
from ..data.events import Events, events_on
from ..data.id_map import IdMap
from ..data.interactions import Interactions
from ..data.kinds import Kinds, Meaning
from .next_events import NextEvents
from .timeline import Parts, Timeline


@dataclass(frozen=True)
class Sessions(Timeline):
    """Each user is a session. Every prefix of a later one predicts its next event."""

    def split(self, share: float) -> Parts:
        times, sessions = self._times, self.events.users
        starts = np.unique(sessions, return_index=True)[1]
        if are_places(times, sessions):  # so the sessions' order is the source's
            times = starts[np.searchsorted(sessions[starts], sessions)].astype(float)
        is_later = later_events(times, share)
        is_test = is_later & ~np.isin(sessions, sessions[~is_later])
        past = self.events.take(~is_later)
        train, test = past.to_interactions(**self.weighting), self.events.take(is_test)
        parts = given_sessions(train, past, test, self.weighting)
        return parts._replace(cut_off=int(is_later.sum() - is_test.sum()))


@dataclass(frozen=True)
class Sequences(Timeline):
    """Each user's last event is the test. The one before it never trains, but is in the history."""

    def split(self, share: float) -> Parts:
        times, users = self._times, self.events.users
        is_aside = last_events(times, users) & (np.bincount(users)[users] > 2)
        rest = np.flatnonzero(~is_aside & np.isin(users, users[is_aside]))
        if not len(rest):
            raise ValueError("the split sequences needs a user with three events")
        is_aside[rest] = last_events(times[rest], users[rest])
        past, test = self.events.take(~is_aside), self.events.take(is_aside)
        train = past.to_interactions(**self.weighting)
        cases = _cases(train, test, IdMap(train.user_ids).find(test.user_ids), False)
        is_repeat = cases.batch().rows().holds(np.arange(len(cases)), cases.targets)
        is_repeat &= cases.targets >= 0
        if is_repeat.all():
            raise ValueError("each user's last item is one that they have had; try --split last")
        parts = _with_cases(train, replace(self, events=past), cases.take(~is_repeat))
        return parts._replace(repeated=int(is_repeat.sum()))


def given_sessions(
    train: Interactions, past: Events | None, test: Events, weighting: dict[str, Any]
) -> Parts:
    """The parts for some test sessions, which are new whatever their ids."""
    cases = _cases(train, test, np.full(len(test.user_ids), -1, np.int32), True)
    if not len(cases):
        raise ValueError("no test session has two events; each user must be one session")
    return _with_cases(train, None if past is None else Sessions(past, True, weighting), cases)


def _cases(train: Interactions, test: Events, users: NDArray, include_seen: bool) -> NextEvents:
    """A case for each test event but a user's first. `users` has each one's row in training."""
    if test.kinds is not None:
        test = test.take(Kinds.from_names(test.kinds).meanings() < Meaning.UNDO)
    if test.values is not None:
        test = test.take(test.values > 0)
    test = test.take(np.lexsort((test.users if test.times is None else test.times, test.users)))
    items = IdMap(train.item_ids).find(test.item_ids)[test.items].astype(np.int32)
    known, known_before = test.take(items >= 0), np.append(0, np.cumsum(items >= 0))
    firsts = np.searchsorted(test.users, test.users)
    cases = np.flatnonzero(firsts < np.arange(len(test)))
    return NextEvents(
        checked_rows(train.liked, "the training part").to_scipy().astype(np.float32),
        include_seen,
        items[items >= 0],
        known.times,
        None if known.kinds is None else Kinds.from_names(known.kinds),
        users[test.users[cases]].astype(np.int32),
        test.users[cases],
        np.column_stack([known_before[firsts[cases]], known_before[cases]]),
        items[cases],
    )


def _with_cases(train: Interactions, past: Timeline | None, cases: NextEvents) -> Parts:
    return Parts(
        train.liked,
        csr_matrix(train.liked.shape),
        train.seen,
        past=past,
        events=None if past is None else events_on(past.events, train.user_ids, train.item_ids),
        item_ids=train.item_ids,
        cases=cases,
    )
