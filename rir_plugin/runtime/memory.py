"""Aligned arrays, and refusing work that can't fit in memory before the system kills it."""

import math
import resource
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .resources import memory_limit

_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray:
    """Zeros that start on a cache line."""
    return _aligned(np.zeros, shape, dtype)


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray:
    return _aligned(np.empty, shape, dtype)


def _aligned(make: Callable[..., NDArray], shape: tuple[int, ...], dtype: DTypeLike) -> NDArray:
    memory = make(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _CACHE_LINE)


def require_memory(size: float, work: str) -> None:
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    limit = min(memory_limit(), address_space) if address_space > 0 else memory_limit()
    if size > limit:
        raise MemoryError(
            f"{work} needs about {size / 1e9:,.1f} GB of memory; there are {limit / 1e9:,.1f} GB"
        )
