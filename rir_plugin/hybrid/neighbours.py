"""The item-by-item table of what comes near what (docs/method.md)."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..arrays.state import State, checked_array, checked_offsets
from ..history.histories import UserLog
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
    log: UserLog,
    items: int,
    ordered: bool,
    window: int,
    kept: int,
    threads: int,
    only: NDArray | None = None,
    with_transitions: bool = True,
) -> Neighbours:
    """Counts each item's nearest neighbours, within a window of each user's events.

    Unless the log is `ordered`, it is shuffled, and the window samples each user's pairs.
    With `only`, the rows of all other items are empty.
    """
    jobs: list[Callable[[], Any]] = [
        lambda: Counter(log, items, ordered, window, threads),
        lambda: habits_of(log, items) if ordered else None,
    ]
    counter, habits = run(lambda job: job(), jobs, threads)
    table, transitions = counter.best(counter.totals(), kept, only, with_transitions)
    return Neighbours(table, transitions, habits)


class Counter:
    """Counts in two steps, so that a cluster can add up the first over parts of a log."""

    def __init__(self, log: UserLog, items: int, ordered: bool, window: int, threads: int) -> None:
        starts = np.append(0, np.cumsum(Rows(log.indptr, log.items, items).column_counts()))
        places = np.empty(len(log.items), np.uint64)
        neighbours.place_events(log.indptr, log.items, starts[:-1].copy(), places)
        self._sequences = Sequences(log.items, starts, places, 0 if ordered else _PAIRS)
        self._by_offset, self._items = _by_offset(window, ordered), items
        self._ordered, self._threads = ordered, threads
        # Each block clears a sum for every item, which must not outweigh its events.
        self._blocks = row_blocks(starts // (1 + items // 50_000), threads)

    def totals(self) -> NDArray[np.float64]:
        """For each item: the sums of its row and its column, and the most entries of its row."""
        totals = np.empty((self._items, 3))

        def fill(block: slice) -> None:
            neighbours.set_totals(self._sequences, self._by_offset, block.start, totals[block])

        run(fill, self._blocks, self._threads)
        return totals

    def best(
        self, totals: NDArray, kept: int, only: NDArray | None, with_transitions: bool
    ) -> tuple[Rows, NDArray[np.uint16] | None]:
        """The table and its transitions, from the totals of the whole log."""
        sequences, by_offset, items = self._sequences, self._by_offset, self._items
        row_scales = ((totals[:, 0] + _SHRINKAGE) ** _ROW_POWER).astype(np.float32)
        column_scales = ((totals[:, 1] + _SHRINKAGE) ** _COLUMN_POWER).astype(np.float32)
        if only is not None:
            row_scales *= np.bincount(only, minlength=items) > 0
        room = np.minimum(totals[:, 2].astype(np.int64), min(kept, items)) * (row_scales > 0)
        room, counts = np.append(0, np.cumsum(room)), np.empty(items, np.int64)
        entries = [np.empty(room[-1], np.int32), np.empty(room[-1], np.float32)]
        entries += (
            [np.empty((room[-1], 3), np.uint16)] if self._ordered and with_transitions else []
        )

        def fill(block: slice) -> slice:
            first, scales = room[block.start], (row_scales, column_scales)
            out = counts[block], [part[first:] for part in entries]
            size = neighbours.best_neighbours(
                sequences, by_offset, block.start, *scales, kept, *out
            )
            return slice(first, first + size)

        filled = run(fill, self._blocks, self._threads)
        ids, values, *shares = run(lambda part: _closed_up(part, filled), entries, self._threads)
        table = Rows(np.append(0, np.cumsum(counts)), ids, items, values)
        return table, shares[0] if shares else None


def _by_offset(window: int, ordered: bool) -> NDArray[np.float32]:
    """For each offset from -window on: its nearness, and its weight in each kind of transition."""
    offsets = np.arange(-window, window + 1)
    gaps, nearness = np.maximum(np.abs(offsets), 1), 1.0 * (offsets != 0)
    if ordered:
        nearness *= gaps**-0.5 * np.where(offsets < 0, _BACKWARDS, 1)
    transitions = offsets == 1, (offsets > 1) / gaps, (offsets < 0) / gaps
    return np.column_stack([nearness, *transitions]).astype(np.float32)


def _closed_up(array: NDArray, parts: list[slice]) -> NDArray:
    """Only these parts of an array that nothing else refers to. A copy would double the memory."""
    end, each = 0, math.prod(array.shape[1:])
    for part in parts:
        size = (part.stop - part.start) * each
        array.ravel()[end : end + size] = array[part].ravel()
        end += size
    array.resize((end // each, *array.shape[1:]), refcheck=False)
    return array
