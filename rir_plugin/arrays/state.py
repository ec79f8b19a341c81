"""A model's state as plain values, and the check of its arrays before a kernel sees them."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

State = dict[str, Any]  # arrays, and what JSON can hold


def checked_array(state: State, name: str, dtype: DTypeLike, *shape: int | None) -> NDArray:
    """None in `shape` allows any length above 0."""
    found = state.get(name)
    if (
        not isinstance(found, np.ndarray)
        or found.dtype != dtype
        or found.ndim != len(shape)
        or any(
            size == 0 if wanted is None else size != wanted
            for size, wanted in zip(found.shape, shape, strict=True)
        )
    ):
        raise ValueError(f"the model file is damaged: {name} is missing or has the wrong shape")
    if found.dtype.kind == "f" and not np.isfinite(found).all():
        raise ValueError(f"the model file is damaged: {name} is not finite")
    if found.dtype.kind == "i" and found.min(initial=0) < 0:
        raise ValueError(f"the model file is damaged: {name} has a negative number")
    return np.require(found, requirements=["C_CONTIGUOUS", "WRITEABLE"])
