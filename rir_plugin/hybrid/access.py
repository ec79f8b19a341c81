"""What a Recommender does to a hybrid, beyond the model's public methods."""

import copy
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..arrays.rows import checked_rows
from ..data.events import Events
from ..features.encoder import encoded
from ..features.kinds import Columns
from ..history.histories import Histories, Log
from ..models.rir import RIR
from ..models.space import Cache
from .explain import Share, shares_of
from .fitting import neighbours_of
from .model import HybridRIR


def taste_of(model: HybridRIR) -> RIR:
    """To be updated on its own, and handed to `updated`."""
    taste = RIR(num_threads=model.num_threads)
    taste._state = model._fitted().taste
    return taste


def updated(
    model: HybridRIR,
    taste: RIR,
    users: NDArray,
    matrix: csr_matrix,
    events: Events | None,
    items: NDArray,
    target: str | None,
) -> HybridRIR:
    """A copy with these later events. `matrix` has all that trains of their increasing users.

    The taste has just folded in those `items`.
    """
    state, rows, fresh = model._fitted(), checked_rows(matrix, "the interactions"), copy.copy(model)
    histories, clock = state.pasts.take(users), state.pasts.clock
    if events is not None:
        events = events if clock.unit else replace(events, times=None)
        log = Log.of(events, state.kinds, clock.now, target)
        log = log._replace(users=np.searchsorted(users, log.users).astype(np.int32))
        histories = histories.adding(log, len(rows), clock.after(log.times))
    fresh._state = state.changed(taste._space().state, users, histories.matching(rows))
    fresh._state = fresh._state.with_young_placed(items)
    return fresh


def with_neighbours_of(model: HybridRIR, matrix: csr_matrix, events: Events) -> HybridRIR:
    """A copy whose neighbours are counted from just these events, in its rows and columns."""
    state, fresh = model._fitted(), copy.copy(model)
    table = neighbours_of(checked_rows(matrix, "the interactions"), events, model)
    fresh._state = replace(state, table=table, cache=Cache())
    return fresh


def histories_of(model: object) -> Histories | None:
    """Those of a hybrid that knows when they happened."""
    pasts = model._fitted().pasts if isinstance(model, HybridRIR) else None
    return pasts.whole if pasts and pasts.clock.unit else None


def explained(
    model: HybridRIR, user: int, row: csr_matrix, item: int, repeats: bool
) -> list[Share]:
    """As `explain`, from the user's row alone."""
    return shares_of(model._ranking_space(not repeats), user, checked_rows(row, "the row"), item)


def latest_items(model: HybridRIR, user: int) -> NDArray[np.int32]:
    return model._fitted().pasts.rows.row(user)[0]


def described(
    model: HybridRIR, items: NDArray, columns: Columns, young: NDArray[np.bool_]
) -> tuple[HybridRIR, int]:
    """A copy with these distinct items described anew, and the count of tokens that it lacks."""
    state, fresh = model._fitted(), copy.copy(model)
    assert state.content
    blocks, unseen = encoded(state.content.mapping.coders, columns, len(items))
    content = state.content.with_items(items, state.content.mapping.described(blocks), young)
    fresh._state = state.with_content(content, items)
    return fresh, unseen
