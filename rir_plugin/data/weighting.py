"""From events to pairs: repeats merge, and what should not train is dropped and counted."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from .interactions import Interactions
from .options import Weighting
from .summary import describe_losses


def summed(users: NDArray, items: NDArray, values: NDArray, shape: tuple[int, int]) -> csr_matrix:
    matrix = csr_matrix((values, (users, items)), shape=shape)
    if not np.isfinite(matrix.data).all():
        raise ValueError("the values of a repeated pair add up to infinity")
    return matrix


def first_times(users: NDArray, items: NDArray, times: NDArray) -> NDArray:
    """Of each pair, in the order of a CSR matrix's entries."""
    pairs = users.astype(np.int64) << 32 | items
    order = np.lexsort((times, pairs))
    return times[order[np.diff(pairs[order], prepend=-1) != 0]]


def thinned(found: Interactions, options: Weighting, keep_ids: bool) -> Interactions:
    found = _keeping(found, found.matrix.data > 0, "dropped_not_positive")
    if options.min_value is not None:
        found = _keeping(found, found.matrix.data >= options.min_value, "dropped_below_min_value")
    if options.min_count > 1:
        found = _keeping(
            found, _in_core(found.matrix, options.min_count), "dropped_below_min_count"
        )
    if not keep_ids:
        found = _without_unused_ids(found)
    if not found.matrix.nnz:
        raise ValueError("no interactions are left: " + describe_losses(found.summary))
    users, items = found.matrix.shape
    sizes = {"users": users, "items": items, "interactions": found.matrix.nnz}
    return replace(found, summary=sizes | found.summary)


def _keeping(interactions: Interactions, keep: NDArray[np.bool_], reason: str) -> Interactions:
    """With only the marked entries, and the number of others in the summary under `reason`."""
    summary = interactions.summary | {reason: int(len(keep) - np.count_nonzero(keep))}
    if keep.all():
        return replace(interactions, summary=summary)
    matrix = interactions.matrix.copy()
    matrix.data[~keep] = 0
    matrix.eliminate_zeros()
    times = None if interactions.times is None else interactions.times[keep]
    return replace(interactions, matrix=matrix, summary=summary, times=times)


def _in_core(matrix: csr_matrix, min_count: int) -> NDArray[np.bool_]:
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


def _without_unused_ids(interactions: Interactions) -> Interactions:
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
