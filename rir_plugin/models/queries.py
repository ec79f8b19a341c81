"""Rankings from a space, in the form that implicit's callers expect."""

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..runtime.memory import require_memory
from ..search.index import Filter, Ranking, padded
from .arguments import Choice
from .space import RankingSpace, Side, Space, Vectors

# A recalculated item counts as the stored one of its id if it is this close to being the nearest.
_SAME_ITEM = 0.2


def best_items(
    space: RankingSpace[Vectors], users: Vectors, choice: Choice, seen: Rows | None
) -> Ranking:
    index = space.ranking_index()
    k = min(choice.width, len(index))
    found = index.search(users, k, Filter(choice.allowed, seen), space.threads)
    ids, scores = _widened(found, choice.width)
    _append_filtered(ids, choice, seen)
    return ids, scores


def nearest(
    space: Space[Vectors],
    side: Side,
    own: NDArray[np.int32],
    choice: Choice,
    recalculated: Vectors | None = None,
) -> Ranking:
    """To the rows `own`, as they are stored unless they were recalculated."""
    require_memory(32 * len(own) * choice.width, f"N={choice.width} for this batch")
    queries = space.stored(side, own) if recalculated is None else recalculated
    active, candidates = space.active(side), choice.allowed
    if candidates is not None:
        candidates = candidates[active[candidates]]
    elif not active.all():
        candidates = np.flatnonzero(active).astype(np.int32)
    index = space.similarity_index(side)
    found = index.search(queries, min(choice.width, len(index)), Filter(candidates), space.threads)
    ids, scores = _widened(found, choice.width)

    first = own < len(index) if choice.allowed is None else np.isin(own, choice.allowed)
    if first.any():
        own_scores = np.ones(len(own))
        if recalculated is not None:
            stored = space.stored(side, np.where(first, own, 0))
            own_scores = space.item_similarities(queries, stored)
            first &= own_scores >= scores[:, 0] - _SAME_ITEM
        ids[first], scores[first] = put_first(
            ids[first], scores[first], own[first], own_scores[first]
        )
    return ids, scores


def _widened(found: Ranking, width: int) -> Ranking:
    """implicit's evaluator reads the full width."""
    return padded(found, width, np.finfo(found[1].dtype).min)


def _append_filtered(ids: NDArray[np.int32], choice: Choice, seen: Rows | None) -> None:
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
