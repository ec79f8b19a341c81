"""Adds to the stores that a model keeps beside its own: of guests' orders, and of live events."""

from ..data.events import Events
from .identity import already_held, sorts_of
from .records import Records
from .store import Stored


def unheld(
    events: Events, stored: Stored | None, target: str | None, by_ids: bool = False
) -> Events:
    """Those of the events that are not stored. Their own ids count only `by_ids`."""
    if stored is None or not len(events):
        return events
    store = stored.opened()
    new, kind_names = Records.from_events(events, store.kind_names)
    held = store.of_same_pairs(events)
    if not by_ids:  # exports may number their rows anew, and an order's id or moment says enough
        new, held = (part._replace(event_ids=0 * part.event_ids) for part in (new, held))
    return events.take(~already_held(new, held, sorts_of(kind_names, target), even_untimed=True))
