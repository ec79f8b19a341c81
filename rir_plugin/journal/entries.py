"""One event as the journal holds it, and some of those as Events."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ..data.events import Events
from ..history.doubtful_times import DATES_FROM
from ..history.forgotten import hash_of
from ..io.identities import fingerprints

MICROS = 1_000_000  # in a second; the journal's times are in these
_MOST_AHEAD = 86_400  # seconds, which allows for any clock that has the wrong zone


class Entry(NamedTuple):
    """A row of rir_events, but for its identity."""

    position: int  # rises in the order of the commits, and is no less than the time of arrival
    person: int
    user_id: str
    item: str
    time: int
    kind: str | None = None
    value: float | None = None
    order_id: str | None = None
    event_id: str | None = None
    list_id: str | None = None


class Arrival(NamedTuple):
    """An event that is to be written, unless the journal has one of that identity."""

    entry: Entry
    identity: str

    @classmethod
    def known_by(cls, entry: Entry, *fields: object) -> "Arrival":
        return cls(entry, hashlib.blake2b(ascii(fields).encode(), digest_size=16).hexdigest())


def clock() -> int:
    return time.time_ns() // 1000


def checked_time(seconds: float, moment: int, is_date: bool) -> int:
    """An event's time as the journal holds it. It `is_date` if the model's times are."""
    if seconds > moment / MICROS + _MOST_AHEAD:
        raise ValueError("it is more than a day ahead of the server's clock")
    if not seconds >= (DATES_FROM if is_date else 0):
        raise ValueError("it is before 1973; give seconds since 1970, or no time")
    return round(seconds * MICROS)


def person_of(user: str) -> int:
    """The hash by which a model knows a forgotten id, as a signed number, which SQL can hold."""
    return signed(hash_of(user))


def signed(number: int) -> int:
    return number - (number >> 63 << 64)


def events_of(entries: Sequence[Entry]) -> Iterator[Events]:
    """The events that have a value, and then the others, for which none must be made up."""
    for has_value in (True, False):
        if not (part := [entry for entry in entries if (entry.value is not None) == has_value]):
            continue
        _, _, users, items, times, kinds, values, orders, ids, _ = zip(*part, strict=True)
        (users, user_ids), (items, item_ids) = (
            pd.factorize(np.array(side, object)) for side in (users, items)
        )
        yield Events(
            np.array(users, np.int32),
            np.array(items, np.int32),
            user_ids,
            item_ids,
            np.array(times) / MICROS,
            np.array(values, float) if has_value else None,
            np.array([kind or "" for kind in kinds], object) if any(kinds) else None,
            event_ids=_fingerprints(ids),
            order_ids=_fingerprints(orders),
        )


def _fingerprints(texts: Sequence[str | None]) -> NDArray[np.uint32] | None:
    return fingerprints(pa.chunked_array([texts], pa.string())) if any(texts) else None
