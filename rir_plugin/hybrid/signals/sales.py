"""The signals of how much an item is used: of all time, and lately."""

import numpy as np
from numpy.typing import NDArray

from .base import ItemSignal, ItemStatistics, Prior


def _popularity(statistics: ItemStatistics) -> NDArray:
    return np.log1p(statistics.users)


def _trend(statistics: ItemStatistics) -> NDArray:
    return np.log(0.3 + statistics.recent_users) * statistics.has_times


def _sharp_trend(statistics: ItemStatistics) -> NDArray:
    return np.log(0.3 + statistics.very_recent_users) * statistics.has_times


SIGNALS = (
    ItemSignal("popularity", "popularity", Prior(0, 0, 0), _popularity),
    ItemSignal("trend", "trend", Prior(0.25, 0.2, 0.1), _trend),
    ItemSignal("sharp trend", "trend", Prior(0.35, 0.25, 0.1), _sharp_trend),
)
