"""A request's session, as the hybrid's kernel reads it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..data.kinds import folded
from ..history.histories import Clock
from ..kernels.arguments import SessionEvents
from ..models.ranker import Session
from ..models.sessions import SessionBatch


def session_events(session: Session, kinds: Sequence[str], clock: Clock) -> SessionEvents:
    """The session's events by time. Those with no time come last, and keep their order."""
    count = len(session.items)
    codes = np.full(count, -1, np.int8)
    if session.kinds is not None and kinds:
        codes = _codes(session.kinds, kinds)
    if session.times is None or not clock.unit:
        return SessionEvents(session.items, np.full(count, np.nan), np.ones(count, "f"), codes)
    if count == 1 and not session.times[0] < clock.present:  # a click, as it happens
        return SessionEvents(session.items, session.times, np.ones(1, "f"), codes)
    order = session.times.argsort(kind="stable")
    times = session.times[order]
    # The session may be much later than the fit, and its events still fade among themselves.
    latest = np.fmax.reduce(times, initial=clock.present)
    weights = Clock(latest, clock.unit).fading(np.fmin(times, latest)).astype(np.float32)
    return SessionEvents(session.items[order], times, weights, codes[order])


def batch_events(sessions: SessionBatch, kinds: Sequence[str], clock: Clock) -> SessionEvents:
    """The events of all the sessions, each as `session_events` would give them."""
    items, times = sessions.items.indices, sessions.times
    codes = np.full(len(items), -1, np.int8)
    if sessions.kinds:
        codes = _codes(sessions.kinds.names, kinds)[sessions.kinds.codes]
    if times is None or not clock.unit:
        return SessionEvents(items, np.full(len(items), np.nan), np.ones(len(items), "f"), codes)
    ends = times[sessions.items.indptr[1:][sessions.items.owners()] - 1]
    weights = clock.fading(times - np.maximum(ends - clock.present, 0)).astype(np.float32)
    return SessionEvents(items, times, weights, codes)


def _codes(names: Sequence[str], kinds: Sequence[str]) -> NDArray[np.int8]:
    places = {folded(name): place for place, name in enumerate(kinds) if name}
    return np.array([places.get(folded(name), -1) for name in names], np.int8)


def checked_details(
    times: ArrayLike | None, kinds: Sequence[str] | None, count: int
) -> tuple[NDArray[np.float64] | None, list[str] | None]:
    """The times and the kinds that a caller gives for so many events."""
    seconds = None if times is None else np.asarray(times, np.float64)
    names = None if kinds is None else [str(kind) for kind in kinds]
    if seconds is not None and (seconds.shape != (count,) or np.isinf(seconds).any()):
        raise ValueError(f"times must have a number for each of the history's {count} items")
    if names is not None and (len(names) != count or isinstance(kinds, str)):
        raise ValueError(f"kinds must have a name for each of the history's {count} items")
    return seconds, names
