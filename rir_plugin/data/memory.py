"""Refuses work that can't fit in memory before it starts, and not by the kernel's kill."""

import resource

from ..kernels.resources import memory_limit


def require_memory(size: float, work: str) -> None:
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    limit = min(memory_limit(), address_space) if address_space > 0 else memory_limit()
    if size > limit:
        raise MemoryError(
            f"{work} needs about {size / 1e9:,.1f} GB of memory; there are {limit / 1e9:,.1f} GB"
        )
