"""The users who are most likely to take an item soon (docs/lists.md).

A model's scores only order one user's items. So a user counts by how active they have been lately,
and by how far the item stands out among what sells, for them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.events import events_on
from ..data.weighting import merged
from ..runtime.threads import even_blocks
from ..search.index import Ranking
from .snapshot import Snapshot

_COMPARED_ITEMS = 64
_HALF_LIFE = 1.0  # of a user's item, in the events' median age
# Of the standardised score, beside the logarithm of the activity. They were chosen on validation
# data; a taste alone says less of what comes next than a hybrid does.
_HYBRID_WEIGHT, _OTHER_WEIGHT = 0.9, 0.6


class _Yardsticks(NamedTuple):
    """For each user, what makes their score for an item comparable with another user's."""

    activity: NDArray
    mean: NDArray  # of their scores for the compared items
    spread: NDArray


def best_users(snapshot: Snapshot, item: int, count: int, include_seen: bool) -> Ranking:
    activity, mean, spread = snapshot.cache.get(
        f"yardsticks {include_seen}", (), lambda: _yardsticks(snapshot, include_seen)
    )
    users = np.arange(len(snapshot.users))
    weight = _HYBRID_WEIGHT if snapshot.ranker.capabilities.uses_events else _OTHER_WEIGHT
    standardised = (
        snapshot.ranker.scores(users, np.array([item]), include_seen)[:, 0] - mean
    ) / spread
    scores = (np.log(0.1 + activity) + weight * standardised).astype(np.float32)
    if not include_seen:
        seen = snapshot.ledger.seen.take(users)
        users = np.delete(users, seen.owners()[seen.columns[0] == item])
    best = users[np.argsort(-scores[users], kind="stable")[:count]].astype(np.int32)
    return best, scores[best]


def _yardsticks(snapshot: Snapshot, include_seen: bool) -> _Yardsticks:
    # Evenly spaced among all sales, so that an item is compared as often as it sells.
    order, sales = snapshot.best_sellers
    totals = np.cumsum(sales[order] + 1e-3 * (1 + snapshot.ledger.counts[order]))
    items = order[
        totals.searchsorted((np.arange(_COMPARED_ITEMS) + 0.5) / _COMPARED_ITEMS * totals[-1])
    ]
    users = np.arange(len(snapshot.users))
    mean, spread = np.empty((2, len(users)))
    for block in even_blocks(len(users), 1 << 14):
        scores = snapshot.ranker.scores(users[block], items, include_seen)
        mean[block], spread[block] = scores.mean(axis=1), scores.std(axis=1)
    return _Yardsticks(_activity(snapshot), mean, np.where(spread > 1e-6, spread, np.inf))


def _activity(snapshot: Snapshot) -> NDArray:
    """Each user's items, decayed from their last event."""
    history, liked = snapshot.history, snapshot.ledger.whole.liked
    events = None if history.sales is None else history.events()
    if history.sales is None or events is None or events.times is None:
        return liked.getnnz(axis=1)
    events = events_on(events, snapshot.users.ids, snapshot.items.ids)
    assert events.times is not None
    weights = history.sales.clock.decay(events.times, _HALF_LIFE)
    latest = merged(events.users, events.items, weights, events.times, liked.shape, latest=True)[0]
    return np.asarray(latest.multiply(liked.sign()).sum(axis=1)).ravel()
