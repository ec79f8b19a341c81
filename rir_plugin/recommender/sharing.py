"""A hybrid whose users are kept elsewhere, as a cluster's are, and one with some of them back."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..arrays.rows import checked_rows
from ..data.events import Events, events_on
from ..data.id_map import Ids
from ..data.interactions import Interactions, Origin
from ..data.weighting import without_unused_ids
from ..history.histories import Histories
from ..history.history import History
from ..history.ledger import Ledger
from ..history.pasts import Pasts
from ..history.records import Records
from ..history.store import EventStore, store_with
from ..history.trend import Trend
from ..hybrid.model import HybridRIR
from ..hybrid.shards.merging import merged_pairs
from ..hybrid.task import training_log
from ..models.base import state_of, with_state
from ..models.space import Cache
from ..models.states import FloatState
from .snapshot import Snapshot

_NO_IDS = np.empty(0, object)


def without_users(
    model: HybridRIR,
    names: tuple[Ids, tuple[str, ...]],
    origin: Origin,
    counts: NDArray[np.int64],
    sales: Trend | None,
) -> Snapshot:
    """The snapshot of a model that has no users.

    `names` has the ids of all the log's items, the model's first, and its kinds. `counts` has each
    item's users, and its buyers.
    """
    matrix = csr_matrix((0, counts.shape[1]))
    interactions = Interactions(matrix, _NO_IDS, names[0][: matrix.shape[1]], origin=origin)
    store = EventStore.from_records(Records.filled(matrix.indices, {}), _NO_IDS, *names)
    ledger, until = Ledger.from_interactions(interactions, counts), sales and sales.clock.present
    return Snapshot(
        model, History(store, ledger, sales, holds_all_events=False, fitted_until=until or None)
    )


def with_users_back(
    bare: Snapshot, events: Events, tastes: NDArray, statistics: NDArray, is_everyone: bool
) -> Snapshot:
    """The snapshot with the people of these events, which are on the item ids of its store.

    Those who have a pair that is kept become users, and have a row of `tastes` and `statistics`.
    """
    state, every = state_of(bare.model), merged_pairs(events)
    items = len(bare.items)
    pairs = replace(without_unused_ids(every, (0, items)), events=None)
    ledger, history = Ledger.from_interactions(pairs), bare.history
    if not is_everyone:
        assert history.ledger.absent is not None
        absent = history.ledger.absent - [ledger.counts, ledger.buyers]
        ledger = Ledger.from_interactions(pairs, absent)
    history = replace(
        history,
        stored=EventStore.of_events(events),
        ledger=ledger,
        holds_all_events=is_everyone,
        guests=store_with(None, events.guests),
    )

    rows = checked_rows(pairs.liked, "the pairs")
    known = events_on(events, pairs.user_ids, pairs.item_ids)
    log = training_log(rows, known, state.kinds, ledger.target, None)[0]
    histories = Histories.from_log(log, len(state.kinds), state.pasts.clock)
    pasts = Pasts.from_histories(histories, items, None if is_everyone else state.pasts.trend_sums)
    facts = state.taste.facts._replace(user_statistics=statistics)
    taste = FloatState(tastes, state.taste.item_factors, facts)
    model = with_state(bare.model, replace(state, taste=taste, pasts=pasts, cache=Cache()))
    return Snapshot(model, history, summary=bare.summary)
