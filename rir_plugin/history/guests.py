"""The stored lines of guests' orders, which a refit needs. They are all of one nameless user."""

from ..data.events import Events
from .identity import already_held, sorts_of
from .records import Records
from .store import Stored


def unheld(guests: Events, stored: Stored | None, target: str | None) -> Events:
    """Those of the guests' events that are not stored."""
    if stored is None or not len(guests):
        return guests
    store = stored.opened()
    new, kind_names = Records.from_events(guests, store.kind_names)
    # Exports may number their rows anew, and an order's id or moment says enough.
    new = new._replace(event_ids=0 * new.event_ids)
    held = store.of_same_pairs(guests)
    held = held._replace(event_ids=0 * held.event_ids)
    return guests.take(~already_held(new, held, sorts_of(kind_names, target), even_untimed=True))
