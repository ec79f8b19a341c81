"""What a shop would try first: recent best-sellers, buy again, and item-to-item neighbours."""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, vstack

from ...arrays.rows import SparseMatrix, checked_rows
from ...data.events import Events
from ...history.histories import Clock, Log
from ...models.capabilities import Capabilities
from ...models.factors import FactorModel
from ...models.trainer import Callback
from ...runtime.threads import even_blocks
from ...search.index import Ranking
from ...settings import Range, Settings, number, setting, whole

_MEANING = "After which an event counts half, in the events' median age."
_HALF_LIFE = number(1e-6, 1e6)


@dataclass(eq=False, kw_only=True)
class BestSellers(Settings, FactorModel):
    """A baseline that gives everyone the items with the most users, decayed by time."""

    half_life: float = setting(0.1, _HALF_LIFE, _MEANING, Range(0.003, 10, 0.1, log=True))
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
            else Log.from_events(events, [], 0)
        )
        self._count(log.take(rows.holds(log.users, log.items)), (len(rows), rows.columns))
        if callback:
            callback(0, time.perf_counter() - started, None)

    def _count(self, log: Log, shape: tuple[int, int]) -> None:
        self._rank_by(_latest(log, shape, self.half_life))

    def _rank_by(self, pairs: csr_matrix) -> None:
        self.user_factors = np.ones((pairs.shape[0], 1), np.float32)
        self.item_factors = np.asarray(pairs.sum(axis=0), np.float32).reshape(-1, 1)


def _latest(log: Log, shape: tuple[int, int], half_life: float) -> csr_matrix:
    """Each pair's last event, decayed."""
    _, last = np.unique((log.users.astype(np.int64) << 32 | log.items)[::-1], return_index=True)
    weights, log = (
        Clock.from_times(log.times).decay(log.times, half_life)[::-1][last],
        log.take(-1 - last),
    )
    return csr_matrix((weights, (log.users, log.items)), shape)


class _Personal(BestSellers, ABC):
    """A baseline with sparse scores for each user. Best-sellers fill its lists, below 0."""

    @abstractmethod
    def _scores(self, users: NDArray) -> csr_matrix: ...

    def recommend(
        self,
        userid: NDArray,
        user_items: SparseMatrix,
        N: int = 10,
        filter_already_liked_items: bool = True,
    ) -> Ranking:
        ids, _ = super().recommend(userid, user_items, N, filter_already_liked_items)
        users, places = np.nonzero(ids >= 0)
        personal = checked_rows(self._scores(userid), "the scores")
        if filter_already_liked_items:
            personal = personal.where(
                ~checked_rows(user_items, "user_items").holds(personal.owners(), personal.indices)
            )
        fillers = ~personal.holds(users, ids[users, places])
        entries = (
            np.concatenate([personal.to_scipy().data, -1.0 - places[fillers]]),
            (
                np.concatenate([personal.owners(), users[fillers]]),
                np.concatenate([personal.indices, ids[users, places][fillers]]),
            ),
        )
        best, places = _best_of_each(csr_matrix(entries, (len(ids), personal.columns)), N)
        scores = np.full(ids.shape, -np.inf, np.float32)
        ids[best.row, places], scores[best.row, places] = best.col, best.data
        return ids, scores

    def score(self, users: NDArray, items: NDArray | None = None) -> NDArray:
        personal, sold = self._scores(users).toarray(), self.item_factors[:, 0]
        scores = np.where(personal > 0, personal, sold - sold.max() - 1)
        return scores if items is None else np.take_along_axis(scores, items, 1)


def _best_of_each(matrix: csr_matrix, count: int) -> tuple[SparseMatrix, NDArray]:
    """Each row's largest entries, and their places."""
    entries = matrix.tocoo()
    order = np.lexsort((-entries.data, entries.row))
    places = np.arange(len(order)) - matrix.indptr[entries.row[order]]
    kept = order[places < count]
    return type(entries)(
        (entries.data[kept], (entries.row[kept], entries.col[kept])), matrix.shape
    ), places[places < count]


@dataclass(eq=False, kw_only=True)
class BuyAgain(_Personal):
    """A baseline that lists a user's past items, by their decayed number of events."""

    half_life: float = setting(1.0, _HALF_LIFE, _MEANING, Range(0.01, 100, 1, log=True))

    def _count(self, log: Log, shape: tuple[int, int]) -> None:
        weights = Clock.from_times(log.times).decay(log.times, self.half_life)
        self._own = csr_matrix((np.maximum(weights, 1e-30), (log.users, log.items)), shape)
        self._rank_by(_latest(log, shape, 0.1))

    def _scores(self, users: NDArray) -> csr_matrix:
        return self._own[users]


@dataclass(eq=False, kw_only=True)
class ItemNeighbours(_Personal):
    """A baseline that sums an item's cosines with the user's decayed items."""

    half_life: float = setting(3.0, _HALF_LIFE, _MEANING, Range(0.03, 100, 3, log=True))
    shrinkage: float = setting(
        10.0, number(0, 1e9), "Added to a cosine's divisor.", Range(0.3, 300, 10, log=True)
    )
    power: float = setting(
        0.5, number(0, 1), "Of a candidate's count in that divisor.", Range(0, 0.8, 0.5)
    )
    neighbours: int = setting(100, whole(1), "Kept for each item.")

    def _count(self, log: Log, shape: tuple[int, int]) -> None:
        self._own = _latest(log, shape, self.half_life)
        self._rank_by(_latest(log, shape, 0.1))
        ones = replace(checked_rows(self._own, "the pairs"), values=None).to_scipy()
        by_item, counts, parts = ones.T.tocsr(), ones.getnnz(axis=0), []
        for block in even_blocks(shape[1], 1000):
            shared = (by_item[block] @ ones).tocoo()
            sources = shared.row + block.start
            divisors = counts[sources] ** (1 - self.power) * counts[shared.col] ** self.power
            shared.data = shared.data * (sources != shared.col) / (divisors + self.shrinkage)
            parts.append(_best_of_each(shared.tocsr(), self.neighbours)[0])
        self._table = vstack(parts, "csr")

    def _scores(self, users: NDArray) -> csr_matrix:
        return self._own[users] @ self._table
