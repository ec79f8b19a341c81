"""The signals of how an item is used: since when, how often again, and where in a history."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .base import ItemSignal, ItemStatistics, Prior


def _age(statistics: ItemStatistics) -> NDArray:
    return np.log1p(100 * statistics.age)


def _log_share(habit: str) -> Callable[[ItemStatistics], NDArray]:
    def values(statistics: ItemStatistics) -> NDArray:
        habits = statistics.habits
        return np.log((habits[habit] + 0.5) / (habits["events"] + 5))

    return values


def _repeated(statistics: ItemStatistics) -> NDArray:
    return np.log((statistics.habits["events"] + 3) / (statistics.habits["users"] + 3))


_NO_WEIGHT = Prior(None, None, 0)
SIGNALS = (
    ItemSignal("age", "habits", _NO_WEIGHT, _age),
    ItemSignal("often repeated", "habits", _NO_WEIGHT, _repeated),
    ItemSignal("follows itself", "habits", _NO_WEIGHT, _log_share("follows itself")),
    ItemSignal("starts histories", "habits", _NO_WEIGHT, _log_share("starts")),
    ItemSignal("ends histories", "habits", _NO_WEIGHT, _log_share("ends")),
)
