"""Aligned arrays, and refusing work that can't fit in memory before the system kills it."""

import ctypes
import math
import resource
from collections.abc import Callable

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from .resources import memory_limit

_CACHE_LINE = 64
MANY_EVENTS = 3_000_000  # from which a fit saves memory, at some cost in time


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray:
    """Zeros that start on a cache line."""
    return _aligned(np.zeros, shape, dtype)


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray:
    return _aligned(np.empty, shape, dtype)


def _aligned(make: Callable[..., NDArray], shape: tuple[int, ...], dtype: DTypeLike) -> NDArray:
    memory = make(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _CACHE_LINE)


def return_freed_memory() -> None:
    """Gives the system what Arrow's allocator and glibc's keep for later, between large steps."""
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def require_memory(size: float, work: str) -> None:
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    limit = min(memory_limit(), address_space) if address_space > 0 else memory_limit()
    if size > limit:
        raise MemoryError(
            f"{work} needs about {size / 1e9:,.1f} GB of memory; there are {limit / 1e9:,.1f} GB"
        )
