"""The trend behind the lists of people of whom nothing is known."""

import numpy as np

from .events import Events
from .histories import Clock
from .trend import Sales, Trend

_HALF_LIFE = 0.1  # in the events' median age
_DAY, _MOST_DAYS = 86_400, 4096


def best_sellers(events: Events | None) -> Trend | None:
    """None where there are no times. The events are those of the model's pairs."""
    if events is None or events.times is None:
        return None
    clock = Clock.of(np.sort(events.times))
    nothing = Trend(_HALF_LIFE, clock, np.zeros(len(events.item_ids)))
    return with_sales(nothing, events, len(events.item_ids)) if clock.unit else None


def with_sales(trend: Trend, events: Events | None, items: int) -> Trend:
    """A buyer counts once a day. Events with no time happen now, and later ones too."""
    if events is not None and events.values is not None:
        events = events.take(events.values > 0)
    clock, bought, moments = trend.clock, np.empty(0, np.int32), np.empty(0)
    if events is not None and len(events):
        times = np.full(len(events), clock.now) if events.times is None else events.times
        clock = clock.after(np.sort(times))
        day = min(_DAY, clock.unit * trend.half_life / 10)  # shorter for a log of a few weeks
        ages = ((clock.now - times) // day).clip(0, _MOST_DAYS - 1).astype(np.int64)
        keys = np.sort((events.users.astype(np.int64) * items + events.items) * _MOST_DAYS + ages)
        pairs, ages = np.divmod(keys[np.diff(keys, prepend=-1) != 0], _MOST_DAYS)
        bought, moments = pairs % items, clock.now - ages * day
    return trend.adding(Sales(bought, moments, np.ones(len(bought))), items, clock)
