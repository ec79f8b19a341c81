"""The trend behind the lists of people of whom nothing is known."""

import numpy as np
from scipy.sparse import csr_matrix

from .events import Events
from .histories import Clock
from .trend import Sales, Trend

_HALF_LIFE = 0.1  # in the events' median age


def best_sellers(events: Events | None, min_value: float | None) -> Trend | None:
    """None where there are no times. The events are in the model's rows and columns."""
    if events is None or events.times is None:
        return None
    clock = Clock.of(np.sort(events.times))
    nothing = Trend(_HALF_LIFE, clock, np.zeros(len(events.item_ids)))
    return with_sales(nothing, events, len(events.item_ids), min_value) if clock.unit else None


def with_sales(trend: Trend, events: Events | None, items: int, min_value: float | None) -> Trend:
    """A user adds at most 1 to an item. Events with no time happen now, and later ones too."""
    if events is not None and events.values is not None:
        lowest = min_value if events.are_ratings and min_value else 0
        events = events.take((events.values > 0) & (events.values >= lowest))
    clock, bought, counts = trend.clock, np.empty(0, np.int32), np.empty(0)
    if events is not None and len(events):
        times = np.full(len(events), clock.now) if events.times is None else events.times
        clock = clock.after(np.sort(times))
        users = events.users
        if len(events) < users.max():  # or the matrix would have a row for every user
            users = np.unique(events.users, return_inverse=True)[1].astype(np.int32)
        pairs = csr_matrix((clock.decay(times, trend.half_life), (users, events.items)))
        bought, counts = pairs.indices, np.minimum(pairs.data, 1)
    return trend.adding(Sales(bought, np.full(len(bought), clock.now), counts), items, clock)
