"""Refuses work that can't fit in memory before it starts, and not by the kernel's kill."""

import functools
import os
import resource
from pathlib import Path


@functools.cache
def _installed() -> int:
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    try:
        return min(physical, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    except (OSError, ValueError):  # no cgroup, or "max"
        return physical


def require_memory(size: float, work: str) -> None:
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    limit = min(_installed(), address_space) if address_space > 0 else _installed()
    if size > limit:
        raise MemoryError(
            f"{work} needs about {size / 1e9:,.1f} GB of memory; there are {limit / 1e9:,.1f} GB"
        )
