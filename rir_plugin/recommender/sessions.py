"""A request's history: its forms, and the session that a model gets from it."""

import datetime
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..data.id_map import Ids
from ..data.kinds import Meaning, folded, meaning_of
from ..data.spelling import as_ids
from ..history.ledger import Ledger
from ..io.cells import BadCells
from ..io.times import to_times
from ..models.ranker import Session
from ..rules.rule import BadField

_FIELDS = ("item", "kind", "time")
_IS_ISO = re.compile(r"\d{4}-\d\d-\d\d").match


class SessionHistory(NamedTuple):
    """The events that a request brings, by the user's ids."""

    items: Ids  # the latest last, unless their times say otherwise
    kinds: Sequence[str] | None = None  # "" for an event of no kind
    times: NDArray[np.float64] | None = None  # NaN for an event that has just happened

    @classmethod
    def from_argument(cls, history: Any) -> "SessionHistory | None":
        """Reads ids, or dicts with the keys item, kind and time, or a frame with such columns."""
        if history is None:
            return None
        if isinstance(history, pd.DataFrame):
            history = history.to_dict("records")
        elif isinstance(history, Mapping):
            history = [history]
        elif isinstance(history, Iterator) or getattr(history, "dtype", None) == np.dtype(object):
            history = list(history)
        if isinstance(history, list | tuple) and any(isinstance(e, list | tuple) for e in history):
            raise BadField("history", "an event is an id, or a dict with item, kind and time")
        if not isinstance(history, list | tuple) or not any(
            isinstance(e, Mapping) for e in history
        ):
            return cls(as_ids(history))
        events = [event if isinstance(event, Mapping) else {"item": event} for event in history]
        for event in events:
            if _is_missing(event.get("item")) or not set(event) <= {*_FIELDS}:
                raise BadField(
                    "history",
                    f"an event of a history has an item, and perhaps a kind and a time, "
                    f"but one has {[name for name in event if not _is_missing(event[name])]}",
                )
        items, kinds, times = ([event.get(name) for event in events] for name in _FIELDS)
        names = ["" if _is_missing(kind) else str(kind) for kind in kinds]
        return cls(as_ids(items), names if any(names) else None, _seconds(times))

    def take(self, is_kept: NDArray[np.bool_]) -> "SessionHistory":
        if is_kept.all():
            return self
        kinds = self.kinds and [self.kinds[place] for place in np.flatnonzero(is_kept).tolist()]
        times = None if self.times is None else self.times[is_kept]
        return SessionHistory(self.items[is_kept], kinds, times)

    @property
    def may_say_no(self) -> bool:
        return any(meaning_of(kind) >= Meaning.UNDO for kind in self.kinds or ())

    def are_interests(self, target: str | None) -> NDArray[np.bool_]:
        """For each event, whether it is no negative feedback, and is not outweighed by any.

        As in a log, a no takes back what came before, and holds until new interest beyond a view.
        """
        is_interest = np.ones(len(self.items), bool)
        if not (self.kinds and self.may_say_no):
            return is_interest
        order = (
            np.arange(len(self.items)) if self.times is None else self.times.argsort(kind="stable")
        )
        earlier, refused = dict[str, list[int]](), set[str]()
        for place in order.tolist():
            item, kind = self.items[place], self.kinds[place]
            is_target = folded(kind) == folded(target or "")
            meaning = Meaning.PURCHASE if is_target else meaning_of(kind)
            earlier.setdefault(item, []).append(place)
            if meaning >= Meaning.UNDO:
                refused.add(item)
            elif meaning > Meaning.LOOK:
                refused.discard(item)
            if item in refused:
                is_interest[earlier.pop(item)] = False
        return is_interest


def _is_missing(value: object) -> bool:
    return pd.api.types.is_scalar(value) and (bool(pd.isna(value)) or value == "")


def _seconds(times: list[Any]) -> NDArray[np.float64] | None:
    """Reads times as a log's are read. One with no zone is in UTC."""
    is_given = np.array([not _is_missing(time) for time in times])
    if not is_given.any():
        return None
    texts = [
        time.isoformat() if isinstance(time, datetime.date) else str(time)
        for time, has_time in zip(times, is_given, strict=True)
        if has_time
    ]
    seconds = np.full(len(times), np.nan)
    try:
        seconds[is_given] = to_times(pa.chunked_array([texts]), None, None)
    except (BadCells, ValueError) as error:
        if len(texts) > 1 and all(map(_IS_ISO, texts)):  # of which only some may have a zone
            moments = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
            if not moments.hasnans:
                seconds[is_given] = [moment.timestamp() for moment in moments]
                return seconds
        shown = texts[int(np.argmax(error.rows))] if isinstance(error, BadCells) else texts[0]
        raise BadField(
            "history",
            f"the history's time {shown!r} can't be read beside its others; "
            "give seconds since 1970, or a form such as 2024-03-01T09:30:00Z",
        ) from None
    return seconds


def session_of(ledger: Ledger, user: int, history: SessionHistory | None, rows: NDArray) -> Session:
    """The session of a user, or of someone new if that is -1. `rows` are the history's items."""
    kinds, times = history[1:] if history else (None, None)
    return Session(
        user if user >= 0 else None, rows, partial(_row_after, ledger, user), times, kinds
    )


def _row_after(ledger: Ledger, user: int, items: NDArray) -> csr_matrix:
    """The user's row of the matrix as an update with these items would leave it."""
    earlier, values = ledger.liked_by(user) if user >= 0 else (items[:0], items[:0])
    every, places = np.unique(np.concatenate([earlier, items]), return_inverse=True)
    totals = np.zeros(len(every))
    totals[places[: len(earlier)]] = values
    if (ledger.origin or {}).get("repeats") == "latest":
        totals[places[len(earlier) :]] = ledger.typical
    else:
        np.add.at(totals, places[len(earlier) :], ledger.typical)
    return ledger.row_of(every.astype(np.int32), totals)
