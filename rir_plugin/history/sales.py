"""The trend behind the lists of people of whom nothing is known."""

import numpy as np

from ..data.events import Events, events_on, meanings_of
from ..data.kinds import Meaning
from .histories import Clock
from .ledger import Ledger
from .trend import Sales, Trend

_HALF_LIFE = 0.1  # in the events' median age
_DAY, _MOST_DAYS = 86_400, 4096  # a log of a few weeks has shorter days


def best_sellers(events: Events, ledger: Ledger, clock: Clock | None = None) -> Trend | None:
    """Each item's decayed sales, or None with no times. The default clock is the events'."""
    if events.times is None:
        return None
    clock = clock or Clock.from_times(np.sort(events.times))
    if not clock.unit:
        return None
    nothing = Trend(_HALF_LIFE, clock, np.zeros(len(ledger.items)))
    events = events_on(events, ledger.users.ids, ledger.items.ids)
    return nothing.adding(_sales(events, ledger, nothing, clock), len(ledger.items), clock)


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
    day, items = min(_DAY, clock.unit * trend.half_life / 10), len(events.item_ids)
    ages = ((clock.present - events.times) // day).clip(0, _MOST_DAYS - 1).astype(np.int64)
    keys = np.sort(
        ((events.users.astype(np.int64) * items + events.items) * _MOST_DAYS + ages)[is_sale]
    )
    pairs, ages = np.divmod(keys[np.diff(keys, prepend=-1) != 0], _MOST_DAYS)
    buyers, bought = np.divmod(pairs, items)
    if ledger.has_refusals or ledger.target:
        users, owners = np.unique(buyers, return_inverse=True)
        stands = ledger.purchases(users).holds(owners, bought)
        bought, ages = bought[stands], ages[stands]
    return Sales(bought, clock.present - ages * day, np.ones(len(bought)))
