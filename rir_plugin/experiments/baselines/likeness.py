"""What a shop would try first for new items: those whose descriptions are like a user's."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, hstack

from ...arrays.rows import SparseMatrix, checked_rows
from ...features.encoder import fitted_coders, unit_rows
from ...features.kinds import Columns, kinds_of
from ...models.capabilities import Capabilities
from ...models.factors import FactorModel
from ...models.trainer import Callback
from ...runtime.threads import even_blocks
from ...search.index import Ranking, padded
from ...settings import Settings


@dataclass(eq=False)
class Likeness(Settings, FactorModel):
    """A baseline whose score is the sum of an item's TF-IDF cosines with the user's items."""

    capabilities = Capabilities(uses_features=True)

    def fit(
        self,
        user_items: SparseMatrix,
        show_progress: bool = False,
        callback: Callback | None = None,
        item_features: Columns | None = None,
    ) -> None:
        started, columns = time.perf_counter(), item_features or {}
        if not (blocks := fitted_coders(columns, kinds_of(columns, None))[1]):
            raise ValueError("tf-idf needs --item-features with a column that says something")
        self._items = csr_matrix(unit_rows(hstack(list(map(csr_matrix, blocks)), "csr")))
        self._users = checked_rows(user_items, "user_items").to_scipy().sign() @ self._items
        self.item_factors = np.empty((1, 2 * self._items.nnz // user_items.shape[1]), np.float32)
        if callback:
            callback(0, time.perf_counter() - started, None)

    def score(self, users: NDArray, items: NDArray | None = None) -> NDArray:
        scores = (self._users[users] @ self._items.T).toarray()
        return scores if items is None else np.take_along_axis(scores, items, 1)

    def recommend(
        self,
        userid: NDArray,
        user_items: SparseMatrix,
        N: int = 10,
        filter_already_liked_items: bool = True,
    ) -> Ranking:
        seen = user_items if filter_already_liked_items else user_items * 0
        return best_by_score(self.score, userid, seen, N, np.arange(user_items.shape[1]))


def best_by_score(
    score: Callable[[NDArray], NDArray],
    users: NDArray,
    seen: csr_matrix,
    count: int,
    items: NDArray,
) -> Ranking:
    """The best among these items, from the scores of all items."""
    parts, most = [], min(count, len(items))
    for block in even_blocks(len(users), max(1, (1 << 22) // seen.shape[1])):
        scores = score(users[block])[:, items].astype(np.float32)
        scores[seen[block][:, items].nonzero()] = -np.inf
        best = np.argpartition(-scores, most - 1)[:, :most]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1)), 1)
        parts.append((items[best].astype(np.int32), np.take_along_axis(scores, best, 1)))
    ids, scores = map(np.concatenate, zip(*parts, strict=True))
    return padded((ids, scores), count, -np.inf)
