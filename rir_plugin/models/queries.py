"""Rankings from a space, in the form that implicit's callers expect."""

import numpy as np
from numpy.typing import NDArray

from ..runtime.memory import require_memory
from ..search.index import Filter, Ranking, padded
from .space import RankingSpace, Side, Space, Vectors


def best_items(space: RankingSpace[Vectors], users: Vectors, among: Filter, width: int) -> Ranking:
    index = space.ranking_index()
    ids, scores = _widened(index.search(users, min(width, len(index)), among, space.threads), width)
    _append_filtered(ids, among)
    return ids, scores


def nearest(
    space: Space[Vectors],
    side: Side,
    rows: NDArray[np.int32],
    among: Filter,
    width: int,
    recalculated: Vectors | None = None,
    tolerance: float = 0.0,
) -> Ranking:
    """The nearest to each of `rows`, as those are stored unless they were recalculated.

    A recalculated row counts as its stored one if that is within `tolerance` of being the nearest.
    """
    require_memory(32 * len(rows) * width, f"N={width} for this batch")
    queries = space.stored(side, rows) if recalculated is None else recalculated
    active = space.active(side)
    allowed = candidates = among.allowed_among(len(active))
    if candidates is not None:
        candidates = candidates[active[candidates]]
    elif not active.all():
        candidates = np.flatnonzero(active).astype(np.int32)
    index = space.similarity_index(side)
    ranking = index.search(queries, min(width, len(index)), Filter(candidates), space.threads)
    ids, scores = _widened(ranking, width)

    leads = rows < len(index) if allowed is None else np.isin(rows, allowed)
    if leads.any():
        self_scores = np.ones(len(rows))
        if recalculated is not None:
            stored = space.stored(side, np.where(leads, rows, 0))
            self_scores = space.item_similarities(queries, stored)
            leads &= self_scores >= scores[:, 0] - tolerance
        ids[leads], scores[leads] = put_first(
            ids[leads], scores[leads], rows[leads], self_scores[leads]
        )
    return ids, scores


def _widened(ranking: Ranking, width: int) -> Ranking:
    """Pads the rows, since implicit's evaluator reads the full width."""
    return padded(ranking, width, np.finfo(ranking[1].dtype).min)


def _append_filtered(ids: NDArray[np.int32], among: Filter) -> None:
    """Where results ran out, lists the filtered ids, as implicit does."""
    for row in np.flatnonzero((ids[:, -1:] < 0).any(axis=1)).tolist():
        filtered = np.empty(0, np.int32) if among.denied is None else among.denied
        if among.excluded is not None:
            seen = among.excluded.row(row)
            if among.allowed is not None:
                seen = seen[np.isin(seen, among.allowed)]
            filtered = np.union1d(filtered, seen)
        free = np.flatnonzero(ids[row] < 0)[: len(filtered)]
        ids[row, free] = filtered[: len(free)]


def put_first(
    ids: NDArray[np.int32], scores: NDArray, first_ids: NDArray[np.int32], first_scores: NDArray
) -> Ranking:
    """Moves or inserts each row's id of `first_ids` at the front, so that scores still descend."""
    ids = np.column_stack([first_ids, ids])
    scores = np.column_stack([np.maximum(first_scores, scores[:, 0]), scores]).astype(scores.dtype)
    repeated = ids == first_ids[:, None]
    repeated[:, 0] = False
    order = np.argsort(repeated, axis=1, kind="stable")[:, :-1]
    return np.take_along_axis(ids, order, 1), np.take_along_axis(scores, order, 1)
