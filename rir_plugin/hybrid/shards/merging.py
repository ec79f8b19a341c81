"""Merges some users' events, as those of the whole log would merge."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ...arrays.rows import Rows, checked_rows
from ...data.events import Events, NothingLeft
from ...data.interactions import Interactions


def merged_pairs(events: Events) -> Interactions:
    """The pairs, on the events' ids. Their origin has all that was chosen for the whole log."""
    try:
        return events.to_interactions(keep_ids=True)
    except NothingLeft as error:  # which other users make up for
        matrix = csr_matrix((len(events.user_ids), len(events.item_ids)))
        ids = events.user_ids, events.item_ids
        return Interactions(matrix, *ids, withheld=error.withheld, origin=events.origin)


class Merged(NamedTuple):
    """Some users' events with a model's items, and their pairs."""

    events: Events
    pairs: Interactions
    rows: Rows  # that train
    is_user: NDArray[np.bool_]  # or else all their pairs cancel, and they have no events here

    @classmethod
    def from_events(cls, events: Events, items: int) -> "Merged":
        """The model has so many of the events' first items."""
        ids, guests = events.item_ids[:items], events.guests
        guests = guests and replace(_where(guests, guests.items < items), item_ids=ids)
        events = replace(_where(events, events.items < items), item_ids=ids, guests=None)
        pairs = merged_pairs(events)
        is_user = pairs.matrix.getnnz(axis=1) > 0
        events = replace(_where(events, is_user[events.users]), guests=guests or None)
        return cls(events, pairs, checked_rows(pairs.liked, "the pairs"), is_user)


def _where(events: Events, is_kept: NDArray[np.bool_]) -> Events:
    return events if is_kept.all() else events.take(is_kept)
