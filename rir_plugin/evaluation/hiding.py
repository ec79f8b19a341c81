"""The split that hides whole items, to judge what a model makes of their descriptions."""

from typing import Any

import numpy as np

from ..data.cuts import later_events
from ..data.events import Events, events_on
from ..data.interactions import Interactions
from .splits import random_split
from .timeline import Parts

_TESTED = 0.1  # of the other items' events, so that these can be judged too


def hiding_items(
    whole: Interactions, events: Events, weighting: dict[str, Any], share: float, seed: int
) -> Parts:
    """Hides a share of the items from training, though they keep their columns.

    The other items' events are cut by time, if there are times.
    """
    hidden = np.random.default_rng(seed).random(len(whole.item_ids)) < share
    events = events_on(events, whole.user_ids, whole.item_ids)
    if events.times is None:
        train, past = random_split(whole.matrix.multiply(~hidden).tocsr(), _TESTED, seed)[0], None
    else:
        past = events.take(~hidden[events.items] & ~later_events(events.times, _TESTED))
        every_pair: dict[str, Any] = weighting | {"min_count": 1}
        train = past.to_interactions(keep_ids=True, **every_pair).matrix
    test = whole.matrix - whole.matrix.multiply(train.sign())
    test = test.multiply(train.getnnz(axis=1)[:, None] > 0).tocsr()
    test.eliminate_zeros()
    seen = whole.seen - whole.seen.multiply(whole.matrix.sign()) + train
    return Parts(train, test, seen, events=past, item_ids=whole.item_ids, hidden=hidden)
