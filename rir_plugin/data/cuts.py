"""Where to cut a log by time."""

import numpy as np
from numpy.typing import NDArray


def later_events(times: NDArray, share: float, groups: NDArray | None = None) -> NDArray[np.bool_]:
    """Marks about the latest share of all events, or of each group's, cutting between moments.

    The cut is the one nearest to the share. A group whose share rounds to nothing is not
    cut, unless no other is.
    """
    check_share(share)
    later = np.zeros(len(times), bool)
    if not len(times):
        return later
    if groups is None:
        in_order = increasing(times)
        count = count_before_cut(in_order, share)
        return times >= in_order[count] if count < len(times) else later
    order = np.lexsort((times, groups))
    owners, times, sizes = groups[order], times[order], np.bincount(groups)
    ends = np.cumsum(sizes)
    cuts = 1 + np.flatnonzero((times[1:] != times[:-1]) & (owners[1:] == owners[:-1]))
    long_enough = share * sizes[owners[cuts]] > 0.5
    cuts = cuts[long_enough] if long_enough.any() else cuts
    cut_owners = owners[cuts]
    misses = np.abs(ends[cut_owners] - cuts - share * sizes[cut_owners])
    best = np.lexsort((-cuts, misses, cut_owners))
    best = best[np.diff(cut_owners[best], prepend=-1) != 0]
    ends[cut_owners[best]] = cuts[best]
    later[order] = np.arange(len(times)) >= ends[owners]
    return later


def count_before_cut(times: NDArray, share: float) -> int:
    """How many of some increasing times are not among their `later_events`."""
    count = len(times)
    if not count:
        return 0
    moment = times[min(int(count - share * count), count - 1)]
    cuts = int(times.searchsorted(moment, "right")), int(times.searchsorted(moment))
    inner = [cut for cut in cuts if 0 < cut < count]
    return min(inner, key=lambda cut: abs(count - cut - share * count), default=count)


def last_events(times: NDArray, users: NDArray) -> NDArray[np.bool_]:
    """Marks the last event of each user who has two or more. Among equal times, the later row."""
    order, last = np.lexsort((times, users)), np.zeros(len(users), bool)
    last[order[np.diff(users[order], append=-1) != 0]] = True
    return last & (np.bincount(users)[users] > 1)


def are_places(times: NDArray | None, users: NDArray) -> bool:
    """Whether the times only count each user's events, so that they say nothing across users."""
    if times is None or not len(times) or (first := times.min()) not in (0, 1):
        return False
    counts = np.bincount(users)
    is_used, sums = counts > 0, np.bincount(users, times - first)
    return bool(is_used.sum() > 1 and np.array_equal(sums, counts * (counts - 1) / 2))


def check_share(share: float) -> None:
    if not 0 < share < 1:
        raise ValueError(f"test_share must lie between 0 and 1, not {share!r}")


def increasing(times: NDArray) -> NDArray:
    """The times in order: the very same array if they are, as in most logs."""
    return times if (times[1:] >= times[:-1]).all() else np.sort(times)
