"""Tells a wrong year from a pause: its events lie far ahead, and span little time themselves.

Events that are doubted still count, as of the present. They only don't move the clock. After a real
pause they go on coming, and are believed once they span a tenth of it.
"""

import numpy as np
from numpy.typing import NDArray

DATES_FROM = 1e8  # 1973 in seconds; smaller times are in some other unit
_DAY, _FAR = 86_400, 10


def believed_count(times: NDArray) -> int:
    """How many of these increasing times come before any doubtful ones."""
    count = len(times)
    first = max(2 * count // 3 - 1, 3)  # two thirds of a log are taken to be right
    gaps = np.diff(times[first:])
    while len(gaps):
        end = first + int(gaps.argmax()) + 1
        gap, span = gaps[end - first - 1], times[count - 1] - times[end]
        usual = np.diff(times[end // 2 : end]).max()
        least = 20 * _DAY if times[end - 1] > DATES_FROM else 2 * (times[end - 1] - times[0])
        is_few = count - end <= max(3, count // 100)
        if gap <= max(least, _FAR * usual, 0 if is_few else _FAR * span):
            break
        count, gaps = end, gaps[: end - first - 1]
    return count


def first_doubtful(present: float, unit: float, times: NDArray) -> float:
    """The first of these times, in any order, that a clock should not move to; or infinity."""
    later = np.append(present, np.sort(times[times > present]))
    least = np.clip(unit, 20 * _DAY, 300 * _DAY) if present > DATES_FROM else 2 * unit
    is_far = np.diff(later) > np.maximum(least, _FAR * (later[-1] - later[1:]))
    return later[1:][is_far].min(initial=np.inf)
