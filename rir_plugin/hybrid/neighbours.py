"""The item-by-item table of what comes near what (docs/method.md)."""

import numpy as np

from ..arrays.rows import Rows
from ..history.histories import Log, grouped
from ..kernels import neighbours
from ..kernels.arguments import Sequences
from ..runtime.threads import row_blocks, run

_BACKWARDS = 0.5  # the weight of an item that came earlier
_PAIRS = 20
_SHRINKAGE, _ROW_POWER, _COLUMN_POWER = 3, -0.6, -0.4


def neighbour_table(
    log: Log, shape: tuple[int, int], ordered: bool, window: int, kept: int, threads: int
) -> Rows:
    """Counts each item's nearest neighbours, within a window of each user's events.

    Unless the log is `ordered`, it is shuffled, and the window samples each user's pairs.
    """
    indptr, order = grouped(log.users, shape[0])
    items = log.items[order]
    # With no order, an event's pairs share one weight, so that a long history says no more.
    shares = np.ones(shape[0]) if ordered else _PAIRS / np.diff(indptr).clip(1, 2 * window)
    places = grouped(items, shape[1])
    sequences = Sequences(indptr, items, log.users[order], *places, shares.astype(np.float32))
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

    def fill(block: slice) -> tuple[np.ndarray, np.ndarray]:
        neighbour_ids, values = (
            np.empty(room[block].sum() + 1, kind) for kind in ("int32", "float32")
        )
        size = neighbours.best_neighbours(
            sequences,
            nearness,
            block.start,
            row_scales,
            column_scales,
            kept,
            counts[block],
            neighbour_ids,
            values,
        )
        return neighbour_ids[:size].copy(), values[:size].copy()

    parts = run(fill, row_blocks(sequences.item_starts, threads), threads)
    neighbour_ids, values = map(np.concatenate, zip(*parts, strict=True))
    return Rows(np.concatenate([[0], np.cumsum(counts)]), neighbour_ids, shape[1], values)
