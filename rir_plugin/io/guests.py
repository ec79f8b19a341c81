"""Reads the rows that have no user as guests' orders."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..data.events import Events
from . import cells
from .conversion import Table, converted
from .identities import IDENTITY_ROLES, fingerprints
from .options import Reading
from .times import DateOrder

_DAY = 86_400


def guests_in(
    table: Table, roles: Collection[str], options: Reading, order: DateOrder
) -> Events | None:
    """The guests' rows that belong to some order. `roles` are those that the users' rows gave.

    A fault in these rows never stops a reading: they are counted as skipped in any case.
    """
    if (guests := table.guests) is None:
        return None
    guests.columns = {r: c for r, c in guests.columns.items() if r in roles or r in IDENTITY_ROLES}
    try:
        arrays = converted(guests, replace(options, skip_bad_rows=True), "if there", order)
    except ValueError:
        return None
    ids = {
        role: fingerprints(guests.columns[role]) for role in guests.columns.keys() & IDENTITY_ROLES
    }
    times, values, (items, item_ids) = arrays.get("time"), arrays.get("value"), arrays["item"]
    events = Events(
        np.zeros(len(items), np.int32),
        items,
        np.array([""], object),
        cells.as_array(item_ids),
        times,
        None if values is None else np.nan_to_num(values, nan=1.0),
        arrays.get("kind"),
        event_ids=ids.get("event"),
        order_ids=ids.get("order"),
    )
    # With no id, only a moment tells one guest from another, and a whole day is none.
    has_moments = times is not None and len(np.unique(times[:10_000] % _DAY)) > 2
    is_in_order = ids.get("order", np.zeros(len(items))) != 0
    events = events if has_moments else events.take(is_in_order)
    return events if len(events) else None
