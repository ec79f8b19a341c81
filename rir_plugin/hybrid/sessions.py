"""A request's session, as the hybrid's kernel reads it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..data.kinds import folded
from ..history.histories import Clock
from ..kernels.arguments import SessionEvents
from ..models.ranker import Session


def session_events(session: Session, kinds: Sequence[str], clock: Clock) -> SessionEvents:
    """The session's events by time. Those with no time come last, and keep their order."""
    count = len(session.items)
    codes = np.full(count, -1, np.int8)
    if session.kinds is not None and kinds:
        places = {folded(name): place for place, name in enumerate(kinds) if name}
        codes[:] = [places.get(folded(name), -1) for name in session.kinds]
    if session.times is None or not clock.unit:
        return SessionEvents(session.items, np.full(count, np.nan), np.ones(count, "f"), codes)
    order = np.argsort(session.times, kind="stable")
    times = session.times[order]
    # The session may be much later than the fit, and its events still fade among themselves.
    latest = clock._replace(present=np.nanmax(times, initial=clock.present))
    weights = np.where(np.isnan(times), 1, latest.fading(times)).astype(np.float32)
    return SessionEvents(session.items[order], times, weights, codes[order])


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
