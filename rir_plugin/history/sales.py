"""The trend behind the lists of people of whom nothing is known."""

import numpy as np
from numpy.typing import NDArray

from ..data.cuts import increasing
from ..data.events import Events, events_on, meanings_of
from ..data.kinds import Meaning
from ..runtime.threads import even_blocks
from .histories import Clock
from .ledger import Ledger
from .trend import Sales, Trend

_HALF_LIFE = 0.1  # in the events' median age
_DAY, _AGE_BITS = 86_400, 12  # a log of a few weeks has shorter days
_EVENTS_AT_ONCE = 1 << 15  # whose intermediate results stay in the cache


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
    keys = np.empty(len(events), np.int64)
    for block in even_blocks(len(keys), _EVENTS_AT_ONCE):
        pairs = events.users[block].astype(np.int64) << bits | events.items[block]
        days = ((clock.present - events.times[block]) / day).clip(0, (1 << _AGE_BITS) - 1)
        keys[block] = np.where(is_sale[block], pairs << _AGE_BITS | days.astype(np.int16), -1)
    keys.sort()
    keys = keys[keys.searchsorted(0) :]
    is_first = np.append(True, keys[1:] != keys[:-1])[: len(keys)]
    ages = (keys.astype(np.int16) & (1 << _AGE_BITS) - 1)[is_first]
    keys >>= _AGE_BITS
    bought = (keys.astype(np.int32) & (1 << bits) - 1)[is_first]
    if ledger.has_refusals or ledger.target:
        users, owners = np.unique(keys[is_first] >> bits, return_inverse=True)
        stands = ledger.purchases(users).holds(owners, bought)
        bought, ages = bought[stands], ages[stands]
    del keys
    times = clock.present - np.arange(1 << _AGE_BITS) * float(day)
    return Sales(bought, times[ages], np.broadcast_to(1.0, len(bought)))
