"""Events for what is known only as merged pairs: a matrix, or a model of an earlier release."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..data.events import Events, events_on, meanings_of, signed_values
from ..data.id_map import IdMap
from ..data.interactions import Interactions, trained_pairs
from ..data.weighting import merged
from .histories import Histories
from .ledger import Ledger
from .records import Records, Timing
from .store import EventStore


def events_of(interactions: Interactions) -> Events:
    """The events behind it or, where those are lost, one for each pair."""
    events = interactions.events
    if events is not None and _merge_to(events, interactions):
        return events
    times = interactions.times if interactions.rated_at is None else interactions.rated_at
    if times is None and events is not None and events.times is not None:
        known = events_on(events, interactions.user_ids, interactions.item_ids)
        times = _last_times(interactions.matrix, known.users, known.items, known.times)
    return _one_for_each_pair(interactions, times)


def _last_times(matrix: csr_matrix, users: NDArray, items: NDArray, times: Any) -> NDArray | None:
    """Each entry's last time among those events. One with no event counts as of the first."""
    if not len(users):
        return None
    latest = merged(users, items, 1 + np.arange(len(times)), times, matrix.shape, latest=True)[0]
    entries = matrix.tocoo()
    return np.append(times.min(), times)[np.asarray(latest[entries.row, entries.col]).ravel()]


def _merge_to(events: Events, interactions: Interactions) -> bool:
    """Whether the events still merge to that matrix, which a program may have changed."""
    matrix, origin = interactions.matrix, interactions.origin or {}
    known = events_on(events, interactions.user_ids, interactions.item_ids)
    values = signed_values(known, meanings_of(known, origin.get("target")))
    is_latest = origin.get("repeats") == "latest"
    again = merged(known.users, known.items, values, known.times, matrix.shape, is_latest)[0]
    withheld = interactions.withheld
    if withheld is not None:
        marks = withheld._replace(values=np.ones(len(withheld.users)))
        again -= again.multiply(
            marks.matrix_on(IdMap(interactions.user_ids), IdMap(interactions.item_ids))
        )
    return bool(abs(again - matrix).max() <= 1e-9 * abs(matrix).max()) if matrix.nnz else False


def _one_for_each_pair(interactions: Interactions, times: NDArray | None) -> Events:
    """An event for each pair. `times` has one for each entry of the matrix."""
    pairs, withheld = trained_pairs(interactions), interactions.withheld
    users, items = IdMap(pairs.user_ids), IdMap(pairs.item_ids)
    rows, places, values = pairs.users, pairs.items, pairs.values
    if withheld is not None:
        users, items = users.extended(withheld.user_ids), items.extended(withheld.item_ids)
        more_rows, more_places = withheld.on(users, items)
        rows, places = np.append(rows, more_rows), np.append(places, more_places)
        values = np.append(values, withheld.values)
        if times is not None:
            first = np.full(len(withheld.users), times.min())
            times = np.append(times, first if withheld.rated_at is None else withheld.rated_at)
    return Events(
        rows.astype(np.int32),
        places.astype(np.int32),
        users.ids,
        items.ids,
        None if times is None else np.asarray(times, np.float64),
        values.astype(np.float64),
        origin=interactions.origin,
    )


@dataclass(frozen=True, eq=False)
class Implied:
    """What a model's pairs tell of the events that it lacks. It serves updates, but no refit."""

    ledger: Ledger
    histories: Histories | None  # of a hybrid, which knows the time of each pair's last event

    @property
    def count(self) -> int:
        pairs = self.ledger.whole
        return pairs.matrix.nnz + (len(pairs.withheld.users) if pairs.withheld else 0)

    def opened(self) -> EventStore:
        pairs, times = self.ledger.whole, self.ledger.whole.rated_at
        if histories := self.histories:
            times = _last_times(
                pairs.matrix, histories.rows.owners(), histories.items, histories.times
            )
        events = replace(_one_for_each_pair(pairs, times), origin=None)
        records = Records.from_events(events, ())[0]
        records = records._replace(timings=np.full(len(events), Timing.LATEST, np.int8))
        return EventStore.from_records(records, events.user_ids, events.item_ids, ())
