"""Checks on the arguments of implicit's methods."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays.rows import MOST_IDS, Rows, SparseMatrix, checked_rows
from ..runtime.threads import thread_count
from ..search.index import Filter, Ranking
from ..settings import whole
from .implicit_base import ParameterWarning

RESULT_COUNT = whole(1, MOST_IDS)
_THREADS = whole(0)


def checked_threads(num_threads: int) -> int:
    return thread_count(_THREADS.validate("num_threads", num_threads))


class Ids(NamedTuple):
    """Checked row numbers, and whether a single one was asked about."""

    values: NDArray[np.int32]
    single: bool

    def shaped(self, results: NDArray) -> NDArray:
        """The results without their batch axis, if a single id was asked about."""
        return results[0] if self.single else results

    def shaped_pair(self, ranking: Ranking) -> Ranking:
        return self.shaped(ranking[0]), self.shaped(ranking[1])


def checked_ids(given: object, name: str, limit: int = MOST_IDS) -> Ids:
    ids = np.asarray(list(given) if isinstance(given, set | frozenset) else given)
    if ids.ndim > 1 or (ids.size and ids.dtype.kind not in "iu"):
        raise ValueError(f"{name} must be a whole number or a list of them, not {given!r}")
    if ids.size and (ids.min() < 0 or ids.max() >= limit):
        unknown = ids[(ids < 0) | (ids >= limit)].flat[0]
        raise IndexError(f"{name} has the id {unknown}, but ids run from 0 to {limit - 1}")
    return Ids(np.atleast_1d(ids).astype(np.int32), ids.ndim == 0)


def placeholder_ids(given: object, name: str) -> Ids:
    """Ids for rows that are recalculated. What is no id becomes one that no model has."""
    ids = np.asarray(list(given) if isinstance(given, set | frozenset) else given)
    if ids.ndim > 1:
        raise ValueError(f"{name} must be one id or a list of them, not of shape {ids.shape}")
    values = np.full(ids.size, MOST_IDS, np.int32)
    if ids.dtype.kind in "iu":
        usable = ((ids >= 0) & (ids < MOST_IDS)).ravel()
        values[usable] = ids.ravel()[usable]
    return Ids(values, ids.ndim == 0)


def converted_rows(matrix: SparseMatrix, name: str) -> Rows:
    """Takes any sparse format, with the warning that implicit gives."""
    rows = checked_rows(matrix, name)
    if matrix.format != "csr" and matrix.ndim == 2:
        message = f"{name} was converted from {matrix.format.upper()} to CSR, which takes time"
        warnings.warn(message, ParameterWarning, stacklevel=3)
    return rows


def fitted_to(rows: Rows, name: str, count: int, columns: int) -> Rows:
    """Checks the shape of rows. Narrower ones are fine, since a model can grow after them."""
    if len(rows) != count:
        raise ValueError(f"{name} must have one row for each id: {count}, not {len(rows)}")
    if rows.columns > columns:
        raise ValueError(f"{name} has {rows.columns} columns, but the model knows only {columns}")
    return replace(rows, columns=columns)


def checked_filter(
    side: str, allowed: ArrayLike | None, denied: ArrayLike | None, count: int, limit: int
) -> tuple[Filter, int]:
    """The filter and a list's length, from `items`, `filter_items` and `N`, or those for users."""
    width = RESULT_COUNT.validate("N", count)
    denied_ids = None
    if denied is not None and len(given := checked_ids(denied, f"filter_{side}", limit).values):
        denied_ids = np.unique(given)
    if allowed is None:
        return Filter(denied=denied_ids), width
    if denied_ids is not None:
        raise ValueError(f"give {side} or filter_{side}, not both")
    allowed_ids = np.unique(checked_ids(allowed, side, limit).values)
    return Filter(allowed_ids), min(width, len(allowed_ids))
