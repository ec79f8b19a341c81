"""What the baselines share whose scores are a user's sparse weights times a sparse table."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ...arrays.rows import Rows, SparseMatrix, checked_rows
from ...kernels import products
from ...models.sessions import SessionBatch
from ...runtime.threads import even_blocks, run, thread_count
from ...search.index import Ranking
from .best_sellers import BestSellers

Divisors = tuple[NDArray[np.float32], NDArray[np.float32], float]
_NO_FILLERS = np.empty(0, np.int32)


class Personal(BestSellers, ABC):
    """A baseline with sparse scores for each user. Best-sellers fill its lists, below 0."""

    _table: Rows

    @abstractmethod
    def _weights(self, sessions: SessionBatch) -> Rows:
        """For each session, the weights of the table's rows."""

    def recommend(
        self,
        userid: NDArray,
        user_items: SparseMatrix,
        N: int = 10,
        filter_already_liked_items: bool = True,
    ) -> Ranking:
        sessions = _without_sessions(userid, csr_matrix(user_items))
        return self.top_items_after_each(sessions, N, not filter_already_liked_items)

    def top_items_after_each(
        self, sessions: SessionBatch, count: int, include_seen: bool
    ) -> Ranking:
        fillers = np.argsort(-self.item_factors[:, 0], kind="stable").astype(np.int32)
        excluded = None if include_seen else sessions.rows()
        return self._best_of_product(self._weights(sessions), self._table, count, excluded, fillers)

    def score(self, users: NDArray, items: NDArray | None = None) -> NDArray:
        sold = self.item_factors[:, 0]
        weights = self._weights(_without_sessions(users, csr_matrix((len(users), len(sold)))))
        personal = (weights.to_scipy() @ self._table.to_scipy()).toarray()
        scores = np.where(personal > 0, personal, sold - sold.max() - 1)
        return scores if items is None else np.take_along_axis(scores, items, 1)

    def _best_of_product(
        self,
        left: Rows,
        right: Rows,
        count: int,
        excluded: Rows | None = None,
        fillers: NDArray[np.int32] = _NO_FILLERS,
        divisors: Divisors | None = None,
    ) -> Ranking:
        """The largest entries of each row of the product, as kernels/products.pyx finds them."""
        ids, scores = np.empty((len(left), count), np.int32), np.empty((len(left), count), "f")
        skipped = excluded or Rows(np.zeros(len(left) + 1, np.int64), _NO_FILLERS, right.columns)
        table = right.block(slice(0, len(right)), True)

        def fill(block: slice) -> None:
            of_block = divisors and (divisors[0][block], *divisors[1:])
            rows = left.block(block, True), table, skipped.block(block)
            products.best_of_product(
                *rows, of_block, fillers, right.columns, ids[block], scores[block]
            )

        run(fill, even_blocks(len(left) if count else 0, 256), thread_count(self.num_threads))
        return ids, scores


def as_rows(ranking: Ranking, columns: int) -> Rows:
    """The entries of some lists, each row's best first."""
    ids, scores = ranking
    indptr = np.concatenate([[0], np.cumsum((ids >= 0).sum(axis=1))])
    return Rows(indptr, ids[ids >= 0], columns, scores[ids >= 0])


def weight_rows(matrix: SparseMatrix) -> Rows:
    """A matrix as the kernel takes it, with no weight so small that its products are subnormal."""
    rows = checked_rows(matrix, "the weights")
    return replace(rows, values=np.maximum(np.asarray(rows.values, np.float32), 1e-15))


def _without_sessions(users: NDArray, stored: csr_matrix) -> SessionBatch:
    nothing = Rows(np.zeros(len(users) + 1, np.int64), _NO_FILLERS, stored.shape[1])
    return SessionBatch(users, stored, nothing)
