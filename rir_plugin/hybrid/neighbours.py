"""The item-by-item table of what comes near what (docs/method.md)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..arrays.state import State, checked_array, checked_offsets
from ..history.histories import Log, grouped
from ..kernels import neighbours
from ..kernels.arguments import Sequences
from ..runtime.threads import row_blocks, run
from .habits import HABITS, habits_of

_BACKWARDS = 0.5  # the weight of an item that came earlier
_PAIRS = 20
_SHRINKAGE, _ROW_POWER, _COLUMN_POWER = 3, -0.6, -0.4


class Neighbours(NamedTuple):
    """Each item's nearest items and, where events have an order, the transitions to them."""

    table: Rows
    # For each entry, three shares of 65535: of what came right after its row's item, of what came
    # soon after, and of what came before.
    transitions: NDArray[np.uint16] | None = None
    habits: NDArray[np.float64] | None = None  # [items at the fit, HABITS]

    def grown(self, items: int) -> "Neighbours":
        return self._replace(table=self.table.squared(items))

    def serialised(self) -> State:
        parts = ("indptr", "indices", "values")
        state: State = {f"table_{name}": getattr(self.table, name) for name in parts}
        counted = {"table_transitions": self.transitions, "item_habits": self.habits}
        return state | {key: array for key, array in counted.items() if array is not None}

    @classmethod
    def from_serialised(cls, state: State, items: int) -> "Neighbours":
        indptr, near = checked_offsets(state, "table_indptr", "table_indices", items, items)
        values = checked_array(state, "table_values", np.float32, len(near))
        shares, habits, lowest = None, None, values.min(initial=0)
        if "table_transitions" in state:
            shares = checked_array(state, "table_transitions", np.uint16, len(near), 3)
        if "item_habits" in state:
            habits = checked_array(state, "item_habits", np.float64, None, len(HABITS))
            lowest = min(lowest, habits[:, 1:].min())
            if len(habits) > items:
                raise ValueError("the model file is damaged: it counts more items than it has")
        if lowest < 0:
            raise ValueError("the model file is damaged: it has a negative count")
        return cls(Rows(indptr, near, items, values), shares, habits)


def count_neighbours(
    log: Log,
    shape: tuple[int, int],
    ordered: bool,
    window: int,
    kept: int,
    threads: int,
    only: NDArray | None = None,
) -> Neighbours:
    """Counts each item's nearest neighbours, within a window of each user's events.

    Unless the log is `ordered`, it is shuffled, and the window samples each user's pairs.
    With `only`, the rows of all other items are empty.
    """
    indptr, order = grouped(log.users, shape[0])
    items = log.items[order]
    # With no order, an event's pairs share one weight, so that a long history says no more.
    of_users = np.ones(shape[0]) if ordered else _PAIRS / np.diff(indptr).clip(1, 2 * window)
    places = grouped(items, shape[1])
    sequences = Sequences(indptr, items, log.users[order], *places, of_users.astype(np.float32))
    offsets = np.arange(-window, window + 1)
    weights = np.ones(len(offsets))
    if ordered:
        weights = np.maximum(np.abs(offsets), 1) ** -0.5 * np.where(offsets < 0, _BACKWARDS, 1)
    nearness = (weights * (offsets != 0)).astype(np.float32)
    outgoing, incoming = np.zeros((2, shape[1]))
    neighbours.add_totals(sequences, nearness, outgoing, incoming)
    row_scales = ((outgoing + _SHRINKAGE) ** _ROW_POWER).astype(np.float32)
    column_scales = ((incoming + _SHRINKAGE) ** _COLUMN_POWER).astype(np.float32)
    counts = np.empty(shape[1], np.int64)
    room = np.minimum(2 * window * np.diff(sequences.item_starts), kept)

    if only is not None:
        is_wanted = np.bincount(only, minlength=shape[1]) > 0
        row_scales, room = row_scales * is_wanted, room * is_wanted

    closeness = 1 / np.maximum(np.abs(offsets), 1)
    transitions = offsets == 1, closeness * (offsets > 1), closeness * (offsets < 0)
    by_offset = np.column_stack([nearness, *transitions]).astype(np.float32)

    def fill(block: slice) -> list[NDArray]:
        most = room[block].sum() + 1
        ids, values = np.empty(most, np.int32), np.empty(most, np.float32)
        shares = np.empty((most, 3), np.uint16)
        scales = row_scales, column_scales
        size = neighbours.best_neighbours(
            sequences, by_offset, block.start, *scales, kept, counts[block], ids, values, shares
        )
        return [part[:size] for part in (ids, values, shares)]

    parts = run(fill, row_blocks(sequences.item_starts, threads), threads)
    ids, values, shares = map(np.concatenate, zip(*parts, strict=True))
    table = Rows(np.concatenate([[0], np.cumsum(counts)]), ids, shape[1], values)
    if not ordered:
        return Neighbours(table)
    return Neighbours(table, shares, habits_of(sequences, log.times[order]))
