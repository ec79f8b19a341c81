"""The trend behind the lists of people of whom nothing is known."""

import numpy as np

from ..data.events import Events, events_in, meanings_of
from ..data.histories import Clock
from ..data.kinds import Meaning
from ..data.ledger import Ledger
from ..data.rows import checked_rows
from ..data.trend import Sales, Trend

_HALF_LIFE = 0.1  # in the events' median age
_DAY, _MOST_DAYS = 86_400, 4096


def best_sellers(events: Events, ledger: Ledger, clock: Clock | None = None) -> Trend | None:
    """None where there are no times. The clock is that of the events, unless one is given."""
    if events.times is None:
        return None
    clock = clock or Clock.of(np.sort(events.times))
    if not clock.unit:
        return None
    nothing = Trend(_HALF_LIFE, clock, np.zeros(len(ledger.items)))
    return nothing.adding(_sales(events, ledger, nothing, clock), len(ledger.items), clock)


def exchanging(
    trend: Trend, earlier: tuple[Events, Ledger], later: tuple[Events, Ledger], clock: Clock
) -> Trend:
    """With the sales of some pairs as they are now, so that a return takes its sale back."""
    old, new = (_sales(*both, trend, clock) for both in (earlier, later))
    both = zip(old._replace(counts=-old.counts), new, strict=True)
    return trend.adding(Sales._make(map(np.concatenate, both)), len(later[1].items), clock)


def widened(trend: Trend, items: int) -> Trend:
    return trend._replace(sums=np.pad(trend.sums, (0, items - len(trend.sums))))


def _sales(events: Events, ledger: Ledger, trend: Trend, clock: Clock) -> Sales:
    """A buyer counts once a day, and only if the purchase still stands."""
    is_sale = np.full(len(events), events.times is not None)
    if events.values is not None:
        is_sale &= events.values > 0
    if (meanings := meanings_of(events, ledger.target)) is not None:
        is_sale &= meanings == Meaning.PURCHASE if ledger.target else meanings < Meaning.UNDO
    events = events_in(events.take(is_sale), ledger.users, ledger.items)
    if events.times is None or not len(events):
        return Sales(np.empty(0, np.int32), np.empty(0), np.empty(0))
    users, owners = np.unique(events.users, return_inverse=True)
    had = checked_rows(ledger.matrix(users, only_had=True), "the purchases")
    day = min(_DAY, clock.unit * trend.half_life / 10)  # shorter for a log of a few weeks
    items = len(ledger.items)
    ages = ((clock.now - events.times) // day).clip(0, _MOST_DAYS - 1).astype(np.int64)
    keys = np.sort((owners.astype(np.int64) * items + events.items) * _MOST_DAYS + ages)
    pairs, ages = np.divmod(keys[np.diff(keys, prepend=-1) != 0], _MOST_DAYS)
    buyers, bought = np.divmod(pairs, items)
    stands = had.holds(buyers, bought)
    return Sales(bought[stands], clock.now - ages[stands] * day, np.ones(int(stands.sum())))
