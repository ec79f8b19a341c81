"""The trend behind the lists of people of whom nothing is known."""

import numpy as np
from numpy.typing import NDArray

from ..data.cuts import increasing
from ..data.events import Events, events_on, meanings_of
from ..data.kinds import Meaning
from .histories import Clock
from .ledger import Ledger
from .trend import Sales, Trend

_HALF_LIFE = 0.1  # in the events' median age
_DAY, _AGE_BITS = 86_400, 12  # a log of a few weeks has shorter days


def best_sellers(events: Events, ledger: Ledger, clock: Clock | None = None) -> Trend | None:
    """Each item's decayed sales, or None with no times. The default clock is the events'."""
    if events.times is None:
        return None
    clock = clock or Clock.from_times(increasing(events.times))
    if (nothing := sales_trend(clock, np.zeros(len(ledger.items)))) is None:
        return None
    events = events_on(events, ledger.users.ids, ledger.items.ids)
    return nothing.adding(_sales(events, ledger, nothing, clock), len(ledger.items), clock)


def sales_trend(clock: Clock, sums: NDArray[np.float64]) -> Trend | None:
    return Trend(_HALF_LIFE, clock, sums) if clock.unit else None


def exchanging(
    trend: Trend, earlier: tuple[Events, Ledger], later: tuple[Events, Ledger], clock: Clock
) -> Trend:
    """Replaces some pairs' earlier sales by their later ones, so a return takes its sale back.

    The events are in the rows and columns of the later ledger.
    """
    old, new = (_sales(*both, trend, clock) for both in (earlier, later))
    both = zip(old._replace(counts=-old.counts), new, strict=True)
    return trend.adding(Sales._make(map(np.concatenate, both)), len(later[1].items), clock)


def widened(trend: Trend, items: int) -> Trend:
    return trend._replace(sums=np.pad(trend.sums, (0, items - len(trend.sums))))


def _sales(events: Events, ledger: Ledger, trend: Trend, clock: Clock) -> Sales:
    """The events' sales. A buyer counts once a day, and only if the purchase still stands."""
    if events.times is None or not len(events):
        return Sales(np.empty(0, np.int32), np.empty(0), np.empty(0))
    is_sale = np.ones(len(events), bool) if events.values is None else events.values > 0
    if (meanings := meanings_of(events, ledger.target)) is not None:
        is_sale &= meanings == Meaning.PURCHASE if ledger.target else meanings < Meaning.UNDO
    day, bits = min(_DAY, clock.unit * trend.half_life / 10), len(events.item_ids).bit_length()
    keys = (events.users.astype(np.int64) << bits | events.items) << _AGE_BITS
    keys |= ((clock.present - events.times) / day).clip(0, (1 << _AGE_BITS) - 1).astype(np.int16)
    keys = keys[is_sale]
    keys.sort()
    keys = keys[np.append(True, keys[1:] != keys[:-1])[: len(keys)]]
    ages = (keys & (1 << _AGE_BITS) - 1).astype(np.int16)
    bought = (keys >> _AGE_BITS & (1 << bits) - 1).astype(np.int32)
    if ledger.has_refusals or ledger.target:
        users, owners = np.unique(keys >> _AGE_BITS + bits, return_inverse=True)
        stands = ledger.purchases(users).holds(owners, bought)
        bought, ages = bought[stands], ages[stands]
    return Sales(bought, clock.present - ages * float(day), np.broadcast_to(1.0, len(bought)))
