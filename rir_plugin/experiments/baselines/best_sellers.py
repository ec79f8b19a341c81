"""The baseline that gives everyone the recent best-sellers."""

import time
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from ...arrays.rows import SparseMatrix, checked_rows
from ...data.events import Events
from ...history.histories import Clock, Log
from ...models.capabilities import Capabilities
from ...models.trainer import Callback
from ...settings import Range, Settings, number, setting, whole
from .popularity import Popularity

HALF_LIFE_MEANING = "After which an event counts half, in the events' median age."
HALF_LIFE = number(1e-6, 1e6)


@dataclass(eq=False, kw_only=True)
class BestSellers(Settings, Popularity):
    """A baseline that gives everyone the items with the most users, decayed by time."""

    half_life: float = setting(0.1, HALF_LIFE, HALF_LIFE_MEANING, Range(0.003, 10, 0.1, log=True))
    num_threads: int = setting(0, whole(0), "Threads.")
    capabilities = Capabilities(uses_events=True)

    def fit(
        self,
        user_items: SparseMatrix,
        show_progress: bool = False,
        callback: Callback | None = None,
        events: Events | None = None,
    ) -> None:
        rows, started = checked_rows(user_items, "user_items"), time.perf_counter()
        log = (
            Log.from_pairs(rows.owners(), rows.indices, 0)
            if events is None
            else Log.from_events(events, [], 0).by_time()
        )
        self._count(log.take(rows.holds(log.users, log.items)), (len(rows), rows.columns))
        if callback:
            callback(0, time.perf_counter() - started, None)

    def _count(self, log: Log, shape: tuple[int, int]) -> None:
        self._rank_by(latest_events(log, shape, self.half_life))

    def _rank_by(self, pairs: csr_matrix) -> None:
        self.user_factors = np.ones((pairs.shape[0], 1), np.float32)
        self.item_factors = np.asarray(pairs.sum(axis=0), np.float32).reshape(-1, 1)


def latest_events(log: Log, shape: tuple[int, int], half_life: float) -> csr_matrix:
    """Each pair's last event, decayed."""
    _, last = np.unique((log.users.astype(np.int64) << 32 | log.items)[::-1], return_index=True)
    weights, log = (
        Clock.from_times(log.times).decay(log.times, half_life)[::-1][last],
        log.take(-1 - last),
    )
    return csr_matrix((weights, (log.users, log.items)), shape)
