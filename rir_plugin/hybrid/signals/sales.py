"""The signals of how much an item is used: of all time, and lately."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from .base import ItemSignal, ItemStatistics, Prior


def _trend(half_life: int, statistics: ItemStatistics) -> NDArray:
    """The logarithm of the decayed users. `half_life` is a place among the half-lives."""
    return np.log(0.3 + statistics.decayed_users[half_life]) * statistics.has_times


def _popularity(statistics: ItemStatistics) -> NDArray:
    return np.log1p(statistics.users)


SIGNALS = (
    ItemSignal("popularity", "popularity", Prior(0, 0), _popularity),
    ItemSignal("trend", "trend", Prior(0.25, 0.2), partial(_trend, 0)),
    ItemSignal("sharp trend", "trend", Prior(0.35, 0.25), partial(_trend, 1)),
)
