"""From events to pairs: repeats merge, and what should not train is set aside and counted."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from .interactions import Interactions, Pairs, trained_pairs
from .options import Weighting

Mask = NDArray[np.bool_]
Shape = tuple[int, int]


def summed(users: NDArray, items: NDArray, values: NDArray, shape: Shape) -> csr_matrix:
    """The sums of the values, with an entry for every pair, even one that adds up to zero."""
    matrix = csr_matrix((values, (users, items)), shape=shape)
    if not np.isfinite(matrix.data).all():
        raise ValueError("the values of a repeated pair add up to infinity")
    return matrix


def merged(
    users: NDArray,
    items: NDArray,
    values: NDArray,
    times: NDArray | None,
    shape: Shape,
    latest: bool,
) -> tuple[csr_matrix, NDArray | None]:
    """Each pair's sum or `latest` value and, for the latter, its time. A later row wins a tie."""
    if not latest:
        matrix = summed(users, items, values, shape)
        if matrix.nnz < len(values) and values.min() < 0:  # 0.1 + 0.2 - 0.3 must cancel too
            sizes = summed(users, items, np.abs(values), shape).data
            matrix.data[np.abs(matrix.data) < 1e-12 * sizes] = 0
        return matrix, None
    matrix = csr_matrix((np.arange(len(users)), (users, items)), shape=shape)
    rows = matrix.data if matrix.nnz == len(users) else _ends(users, items, times, last=True)
    matrix.data = values[rows]
    return matrix, None if times is None else times[rows]


def completed(
    values: NDArray, users: NDArray, items: NDArray, are_ratings: bool, usual: float | None = None
) -> NDArray | None:
    """An event with no value counts 1. Among ratings it must not replace its pair's rating.

    A pair that has none gets the `usual` one, which is by default the median of these.
    """
    if not are_ratings:
        return np.nan_to_num(values, nan=1.0)
    if usual is None and np.isnan(values).all():
        return None
    rated = pd.Series(values).groupby([users, items]).transform("last")
    return pd.Series(values).fillna(rated).fillna(usual or np.nanmedian(values)).to_numpy()


def has_repeats(users: NDArray, items: NDArray) -> bool:
    return csr_matrix((np.ones(len(users), bool), (users, items))).nnz < len(users)


def pair_numbers(users: NDArray, items: NDArray) -> NDArray:
    """Each event's pair, as a place among the entries of a CSR matrix."""
    return np.unique(users.astype(np.int64) << 32 | items, return_inverse=True)[1]


def first_times(users: NDArray, items: NDArray, times: NDArray) -> NDArray:
    return times[_ends(users, items, times, last=False)]


def _ends(users: NDArray, items: NDArray, times: NDArray | None, last: bool) -> NDArray:
    """The first or last row of each pair, in the order of a CSR matrix's entries."""
    pairs = users.astype(np.int64) << 32 | items
    order = np.lexsort((pairs,) if times is None else (times, pairs))
    steps = np.diff(pairs[order], append=-1) if last else np.diff(pairs[order], prepend=-1)
    return order[steps != 0]


def training_entries(matrix: csr_matrix, options: Weighting) -> tuple[Mask, dict[str, int]]:
    """Marks the entries that train, and counts the others by reason."""
    keep = matrix.data > 0
    counts = {"dropped_not_positive": int((~keep).sum())}
    if options.min_value is not None:
        before, keep = keep.sum(), keep & (matrix.data >= options.min_value)
        counts["dropped_below_min_value"] = int(before - keep.sum())
    if options.min_count > 1:
        before, keep = keep.sum(), _in_core(matrix, keep, options.min_count)
        counts["dropped_below_min_count"] = int(before - keep.sum())
    return keep, counts


def _in_core(matrix: csr_matrix, among: Mask, min_count: int) -> Mask:
    """The entries left once users and items with too few are removed, again and again."""
    left = np.flatnonzero(among)
    users, items = matrix.tocoo().row[left], matrix.indices[left]
    while True:
        enough = (np.bincount(users)[users] >= min_count) & (np.bincount(items)[items] >= min_count)
        if enough.all():
            keep = np.zeros(matrix.nnz, bool)
            keep[left] = True
            return keep
        users, items, left = users[enough], items[enough], left[enough]


def withholding(interactions: Interactions, keep: Mask) -> Interactions:
    """Moves the entries that are not marked from the matrix to `withheld`."""
    if keep.all():
        return interactions
    pairs = trained_pairs(interactions)
    (user_rows, users), (item_rows, items) = (
        np.unique(side[~keep], return_inverse=True) for side in (pairs.users, pairs.items)
    )
    withheld = Pairs(
        users.astype(np.int32),
        items.astype(np.int32),
        interactions.user_ids[user_rows],
        interactions.item_ids[item_rows],
        pairs.values[~keep],
        None if interactions.rated_at is None else interactions.rated_at[~keep],
        None if interactions.standings is None else interactions.standings[~keep],
    )
    matrix = interactions.matrix.copy()
    matrix.data[~keep] = 0
    matrix.eliminate_zeros()
    columns = {name: getattr(interactions, name) for name in ("times", "rated_at", "standings")}
    kept = {name: column[keep] for name, column in columns.items() if column is not None}
    return replace(interactions, matrix=matrix, withheld=withheld, **kept)


def without_unused_ids(interactions: Interactions, keep_first: Shape = (0, 0)) -> Interactions:
    matrix = interactions.matrix
    users, items = matrix.getnnz(axis=1) > 0, matrix.getnnz(axis=0) > 0
    users[: keep_first[0]] = items[: keep_first[1]] = True
    dropped = {"dropped_users": int((~users).sum()), "dropped_items": int((~items).sum())}
    if not any(dropped.values()):  # with the very same ids, no events need to be matched to them
        return replace(interactions, summary=interactions.summary | dropped)
    return replace(
        interactions,
        matrix=matrix[users][:, items],
        user_ids=interactions.user_ids[users],
        item_ids=interactions.item_ids[items],
        summary=interactions.summary | dropped,
    )
