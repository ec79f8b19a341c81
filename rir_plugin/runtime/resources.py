"""The cores and the memory that this process may use, which can be far less than it sees."""

import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path


def _groups(controller: str, root: Path) -> Iterator[Path]:
    """The process's control group and those above it, any of which may hold a limit."""
    listing = root / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else ():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # version 2, or version 1
            group = Path(name.lstrip("/"))
            for place in (group, *group.parents):
                yield root / "sys/fs/cgroup" / (controllers and controller) / place


def _numbers(group: Path, *files: str) -> list[int]:
    try:
        return [int(word) for name in files for word in (group / name).read_text().split()]
    except (OSError, ValueError):  # not there, or "max"
        return []


@functools.cache
def core_quota(root: Path = Path("/")) -> float:
    shares = [
        _numbers(group, "cpu.max") or _numbers(group, "cpu.cfs_quota_us", "cpu.cfs_period_us")
        for group in _groups("cpu", root)
    ]
    return min((s[0] / s[1] for s in shares if len(s) == 2 and min(s) > 0), default=math.inf)


@functools.cache
def memory_limit(root: Path = Path("/")) -> int:
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for group in _groups("memory", root):
        limits += _numbers(group, "memory.max") + _numbers(group, "memory.limit_in_bytes")
    return min(limits)


def usable_cores() -> int:
    """The cores that this process may use: at most OMP_NUM_THREADS, which schedulers set."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return math.ceil(
        min(visible or 1, core_quota(), (asked.isdecimal() and int(asked)) or math.inf)
    )
