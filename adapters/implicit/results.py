"""Puts search results in the form that implicit's callers expect."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rir_plugin.data.memory import require_memory
from rir_plugin.data.rows import Rows

from .arguments import Choice

Ranking = tuple[NDArray[np.int32], NDArray]


def widened(ids: NDArray[np.int32], scores: NDArray, width: int) -> Ranking:
    """Pads with id -1 and the lowest score. implicit's evaluator reads the full width."""
    missing = width - ids.shape[1]
    if missing:
        ids = np.pad(ids, ((0, 0), (0, missing)), constant_values=-1)
        scores = np.pad(scores, ((0, 0), (0, missing)))
    scores[ids < 0] = np.finfo(scores.dtype).min
    return ids, scores


def append_filtered(ids: NDArray[np.int32], choice: Choice, seen: Rows | None) -> None:
    """Where results ran out, lists the filtered ids, as implicit does."""
    for row in np.flatnonzero((ids[:, -1:] < 0).any(axis=1)).tolist():
        filtered = choice.filtered
        if seen is not None:
            own = seen.row(row)
            if choice.allowed is not None:
                own = own[np.isin(own, choice.allowed)]
            filtered = np.union1d(filtered, own)
        free = np.flatnonzero(ids[row] < 0)[: len(filtered)]
        ids[row, free] = filtered[: len(free)]


def put_first(
    ids: NDArray[np.int32], scores: NDArray, own: NDArray[np.int32], own_scores: NDArray
) -> Ranking:
    """Moves or inserts each row's `own` id at the front, so that scores still descend."""
    ids = np.column_stack([own, ids])
    scores = np.column_stack([np.maximum(own_scores, scores[:, 0]), scores]).astype(scores.dtype)
    repeated = ids == own[:, None]
    repeated[:, 0] = False
    order = np.argsort(repeated, axis=1, kind="stable")[:, :-1]
    return np.take_along_axis(ids, order, 1), np.take_along_axis(scores, order, 1)


def grown(array: NDArray, ids: NDArray[np.int32], rows: NDArray, filler: Any = 0) -> NDArray:
    """`array` with these rows set, and `filler` for any ids skipped."""
    missing = int(ids.max(initial=-1)) + 1 - len(array)
    if missing > 0:
        require_memory((2 * len(array) + 2 * missing) * array[:1].nbytes, f"the id {ids.max()}")
        array = np.concatenate([array, np.full((missing, *array.shape[1:]), filler, array.dtype)])
    array[ids] = rows
    return array
