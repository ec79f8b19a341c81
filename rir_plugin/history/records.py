"""Events as they are stored: columns of plain numbers, in which any field may be missing."""

import enum
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.events import Events
from ..data.id_map import Ids
from ..data.kinds import Kinds, folded


class Timing(enum.IntEnum):
    """What a stored event's time is."""

    OWN = 0
    ARRIVAL = 1  # it had none, and counts as happening when the model got it
    LATEST = 2  # it stands for all of a pair's events, which are not known one by one


class Records(NamedTuple):
    """Stored events as columns, with users, items and kinds by number."""

    users: NDArray[np.integer]
    items: NDArray[np.integer]
    times: NDArray[np.float64]  # NaN in a log that has none at all
    values: NDArray[np.float64]
    kinds: NDArray[np.int32]  # a place among the kinds' names
    event_ids: NDArray[np.uint32]
    order_ids: NDArray[np.uint32]
    timings: NDArray[np.int8]

    @classmethod
    def from_events(
        cls, events: Events, kind_names: Sequence[str], arrival: float = np.nan
    ) -> tuple["Records", tuple[str, ...]]:
        """Returns the events' records, and the kinds' names with any new ones last."""
        kinds, names = None, list(kind_names)
        if events.kinds is not None:
            codes, given = Kinds.from_names(events.kinds)
            places = {folded(name): place for place, name in enumerate(names)} | {"": -1}
            names += [name for name in given if folded(name) not in places]
            places |= {folded(name): place for place, name in enumerate(names)}
            kinds = np.array([places[folded(name)] for name in given], np.int32)[codes]
        times = events.times
        if times is None and not np.isnan(arrival):
            times = np.full(len(events), arrival)
        columns = {
            "items": events.items,
            "times": times,
            "values": events.values,
            "kinds": kinds,
            "event_ids": events.event_ids,
            "order_ids": events.order_ids,
            "timings": None if has_own_times(events) else np.full(len(events), Timing.ARRIVAL),
        }
        return cls.filled(events.users, columns), tuple(names)

    @classmethod
    def filled(cls, users: NDArray, columns: dict[str, NDArray | None]) -> "Records":
        """Records from the columns that are given. One that is missing takes no memory."""
        every = {
            name: np.broadcast_to(missing, len(users))
            if (column := columns.get(name)) is None
            else column.astype(missing.dtype, copy=False)
            for name, missing in MISSING.items()
        }
        return cls(users.astype(np.int32, copy=False), **every)

    def take(self, rows: NDArray) -> "Records":
        columns = {name: column[rows] for name, column in self.known_columns().items()}
        return Records.filled(self.users[rows], columns)

    def then(self, later: "Records") -> "Records":
        return Records._make(np.append(getattr(self, n), getattr(later, n)) for n in self._fields)

    def has(self, name: str) -> NDArray[np.bool_]:
        """The events that have this field."""
        column, missing = getattr(self, name), MISSING[name]
        return ~np.isnan(column) if np.isnan(missing) else column != missing

    def known_columns(self) -> dict[str, NDArray]:
        """The columns in which some record has a value, but for the users."""
        first = Records._make(c[:1] if c.strides == (0,) else c for c in self)
        return {name: getattr(self, name) for name in MISSING if first.has(name).any()}

    def events(
        self, user_ids: Ids, item_ids: Ids, kind_names: Sequence[str], usual_value: float = 1.0
    ) -> Events:
        """The records as Events. Beside events that have times, those with none come first."""
        columns = self.known_columns()
        times, values, kinds = map(columns.get, ("times", "values", "kinds"))
        return Events(
            self.users.astype(np.int32, copy=False),
            self.items.astype(np.int32, copy=False),
            user_ids,
            item_ids,
            None if times is None else np.where(np.isnan(times), np.nanmin(times), times),
            None if values is None else np.where(np.isnan(values), usual_value, values),
            None if kinds is None else np.array([*kind_names, ""], object)[kinds],
            event_ids=columns.get("event_ids"),
            order_ids=columns.get("order_ids"),
        )


# For each column but the users: its type, and what stands for a missing field.
MISSING: dict[str, np.generic] = {
    "items": np.int32(-1),
    "times": np.float64("nan"),
    "values": np.float64("nan"),
    "kinds": np.int32(-1),
    "event_ids": np.uint32(0),
    "order_ids": np.uint32(0),
    "timings": np.int8(Timing.OWN),
}


def has_own_times(events: Events) -> bool:
    """Whether the times tell events apart. An item's place in a list only orders it."""
    is_list = (events.origin or {}).get("options", {}).get("format") == "lists"
    return events.times is not None and not is_list
