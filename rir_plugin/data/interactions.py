"""A matrix of interactions with the ids of its rows and columns."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

Ids = NDArray[np.object_]


@dataclass(frozen=True)
class Interactions:
    """`matrix` is users x items, with repeats added up. `summary` counts all that was left out."""

    matrix: csr_matrix
    user_ids: Ids
    item_ids: Ids
    summary: dict[str, Any] = field(default_factory=dict)
    times: NDArray | None = None  # when each entry of the matrix first happened

    def __repr__(self) -> str:
        users, items = self.matrix.shape
        return f"<{self.matrix.nnz:,} interactions of {users:,} users and {items:,} items>"


def merged(
    users: NDArray, items: NDArray, values: NDArray, times: NDArray | None, ids: tuple[Ids, Ids]
) -> Interactions:
    matrix = csr_matrix((values, (users, items)), shape=(len(ids[0]), len(ids[1])))
    if not np.isfinite(matrix.data).all():
        raise ValueError("the values of a repeated pair add up to infinity")
    if times is not None:
        pairs = users.astype(np.int64) << 32 | items
        order = np.lexsort((times, pairs))
        times = times[order[np.diff(pairs[order], prepend=-1) != 0]]
    return Interactions(matrix, *ids, {"merged_repeats": len(users) - matrix.nnz}, times)


def keeping(interactions: Interactions, keep: NDArray[np.bool_], reason: str) -> Interactions:
    """With only the marked entries, and the number of others in the summary under `reason`."""
    summary = interactions.summary | {reason: int(len(keep) - np.count_nonzero(keep))}
    if keep.all():
        return replace(interactions, summary=summary)
    matrix = interactions.matrix.copy()
    matrix.data[~keep] = 0
    matrix.eliminate_zeros()
    times = None if interactions.times is None else interactions.times[keep]
    return replace(interactions, matrix=matrix, summary=summary, times=times)


def in_core(matrix: csr_matrix, min_count: int) -> NDArray[np.bool_]:
    """The entries left once users and items with too few are removed, again and again."""
    users, items = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr)), matrix.indices
    left = np.arange(matrix.nnz)
    while True:
        enough = (np.bincount(users)[users] >= min_count) & (np.bincount(items)[items] >= min_count)
        if enough.all():
            keep = np.zeros(matrix.nnz, bool)
            keep[left] = True
            return keep
        users, items, left = users[enough], items[enough], left[enough]


def without_unused_ids(interactions: Interactions) -> Interactions:
    matrix = interactions.matrix
    users, items = matrix.getnnz(axis=1) > 0, matrix.getnnz(axis=0) > 0
    dropped = {"dropped_users": int((~users).sum()), "dropped_items": int((~items).sum())}
    return Interactions(
        matrix[users][:, items] if any(dropped.values()) else matrix,
        interactions.user_ids[users],
        interactions.item_ids[items],
        interactions.summary | dropped,
        interactions.times,
    )


def on_ids(interactions: Interactions, user_ids: Ids, item_ids: Ids) -> csr_matrix:
    """The matrix in another's rows and columns, without the pairs that those don't know."""
    import pandas as pd

    entries = interactions.matrix.tocoo()
    users = pd.Index(user_ids).get_indexer(interactions.user_ids)[entries.row]
    items = pd.Index(item_ids).get_indexer(interactions.item_ids)[entries.col]
    known = (users >= 0) & (items >= 0)
    shape = (len(user_ids), len(item_ids))
    return csr_matrix((entries.data[known], (users[known], items[known])), shape=shape)
