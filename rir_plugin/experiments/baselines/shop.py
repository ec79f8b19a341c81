"""What a shop would try after best-sellers: buy again, and item-to-item neighbours."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_matrix, identity

from ...arrays.rows import Rows
from ...history.histories import Clock, Log
from ...models.sessions import SessionBatch
from ...settings import Range, number, setting, whole
from .best_sellers import HALF_LIFE, HALF_LIFE_MEANING, latest_events
from .personal import Personal, as_rows, weight_rows


@dataclass(eq=False, kw_only=True)
class BuyAgain(Personal):
    """A baseline that lists a user's past items, by their decayed number of events."""

    half_life: float = setting(1.0, HALF_LIFE, HALF_LIFE_MEANING, Range(0.01, 100, 1, log=True))

    def _count(self, log: Log, shape: tuple[int, int]) -> None:
        weights = Clock.from_times(log.times).decay(log.times, self.half_life).clip(1e-15)
        self._past = csr_matrix((weights, (log.users, log.items)), (shape[0] + 1, shape[1]))
        self._table = weight_rows(identity(shape[1], format="csr"))
        self._rank_by(latest_events(log, shape, 0.1))

    def _weights(self, sessions: SessionBatch) -> Rows:
        return weight_rows(self._past[sessions.users] + sessions.counts())  # row -1 is empty


@dataclass(eq=False, kw_only=True)
class ItemNeighbours(Personal):
    """A baseline that sums an item's cosines with the user's decayed items."""

    half_life: float = setting(3.0, HALF_LIFE, HALF_LIFE_MEANING, Range(0.03, 100, 3, log=True))
    shrinkage: float = setting(
        10.0, number(0, 1e9), "Added to a cosine's divisor.", Range(0.3, 300, 10, log=True)
    )
    power: float = setting(
        0.5, number(0, 1), "Of a candidate's count in that divisor.", Range(0, 0.8, 0.5)
    )
    neighbours: int = setting(100, whole(1), "Kept for each item.")

    def _count(self, log: Log, shape: tuple[int, int]) -> None:
        self._past = latest_events(log, (shape[0] + 1, shape[1]), self.half_life)
        self._rank_by(latest_events(log, shape, 0.1))
        pairs = weight_rows(self._past)
        pairs = replace(pairs, values=np.ones(len(pairs.indices), np.float32))
        by_item = replace(pairs.transposed(), values=pairs.values)
        counts, itself = (
            by_item.counts.astype(np.float32),
            weight_rows(identity(shape[1], format="csr")),
        )
        divisors = counts ** (1 - self.power), counts**self.power, self.shrinkage
        kept = min(self.neighbours, shape[1])
        nearest = self._best_of_product(by_item, pairs, kept, itself, divisors=divisors)
        self._table = as_rows(nearest, shape[1])

    def _weights(self, sessions: SessionBatch) -> Rows:
        return weight_rows(self._past[sessions.users].maximum(sessions.counts().sign()))
