"""A model's state as plain values, and the check of its arrays before a kernel sees them."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

State = dict[str, Any]  # arrays, and what JSON can hold


def checked_array(state: State, name: str, dtype: DTypeLike, *shape: int | None) -> NDArray:
    """Takes an array from a state, and checks it. None in `shape` allows any length above 0."""
    array = state.get(name)
    if (
        not isinstance(array, np.ndarray)
        or array.dtype != dtype
        or array.ndim != len(shape)
        or any(
            size == 0 if wanted is None else size != wanted
            for size, wanted in zip(array.shape, shape, strict=True)
        )
    ):
        raise ValueError(f"the model file is damaged: {name} is missing or has the wrong shape")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError(f"the model file is damaged: {name} is not finite")
    if array.dtype.kind == "i" and array.min(initial=0) < 0:
        raise ValueError(f"the model file is damaged: {name} has a negative number")
    return np.require(array, requirements=["C_CONTIGUOUS", "WRITEABLE"])


def checked_offsets(
    state: State, offsets: str, ids: str, rows: int, columns: int
) -> tuple[NDArray, NDArray]:
    """The two arrays of stored CSR rows, under these keys."""
    indptr = checked_array(state, offsets, np.int64, rows + 1)
    indices = checked_array(state, ids, np.int32, int(indptr[-1]))
    if indptr[0] or (np.diff(indptr) < 0).any() or indices.max(initial=0) >= columns:
        raise ValueError(f"the model file is damaged: {ids} does not fit its rows and columns")
    return indptr, indices
