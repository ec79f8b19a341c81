"""How much each item has sold lately, kept up as events come."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels import histories
from .histories import Clock


class Sales(NamedTuple):
    """Counts of items at given times, to add to a Trend."""

    items: NDArray
    times: NDArray[np.float64]
    counts: NDArray[np.float64]  # a negative one takes an earlier sale back


class Trend(NamedTuple):
    """A sum for each item that decays with time, by one half-life."""

    half_life: float
    clock: Clock
    sums: NDArray[np.float64]  # for each item, decayed up to the clock
    ahead: Sales = Sales(np.empty(0, np.int32), np.empty(0), np.empty(0))  # these don't decay yet

    def adding(self, sales: Sales, count: int, clock: Clock) -> "Trend":
        """The trend with these sales too, for so many items, as of a clock that is no earlier."""
        sums, ahead = np.zeros(count), []
        for items, times, counts in (self.ahead, sales):
            numbers = (
                np.asarray(items, np.int32),
                np.asarray(times, float),
                np.asarray(counts, float),
            )
            histories.add_decayed(*numbers, clock.present, clock.unit * self.half_life, sums)
            early = np.flatnonzero(times > clock.present)
            ahead.append([part[early] for part in numbers])
        sums[: len(self.sums)] += self.sums * clock.decay(
            np.array([self.clock.present]), self.half_life
        )
        still_ahead = Sales._make(map(np.concatenate, zip(*ahead, strict=True)))
        return Trend(self.half_life, clock, sums, still_ahead)

    def totals(self) -> NDArray[np.float64]:
        return self.sums + np.bincount(self.ahead.items, self.ahead.counts, len(self.sums))
