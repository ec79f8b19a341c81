"""The baseline that offers everyone the most popular items."""

import numpy as np

from ...arrays.rows import SparseMatrix, checked_rows
from ...models.factors import FactorModel
from ...models.sessions import SessionBatch
from ...models.trainer import Callback
from ...search.index import Ranking


class Popularity(FactorModel):
    """A baseline that gives everyone the items with the most users."""

    def fit(
        self,
        user_items: SparseMatrix,
        show_progress: bool = False,
        callback: Callback | None = None,
    ) -> None:
        rows = checked_rows(user_items, "user_items")
        self.user_factors = np.ones((len(rows), 1), np.float32)
        self.item_factors = rows.column_counts().astype(np.float32)[:, None]

    def top_items_after_each(
        self, sessions: SessionBatch, count: int, include_seen: bool
    ) -> Ranking:
        anyone = np.zeros_like(sessions.users)
        return self.recommend(anyone, sessions.rows().to_scipy(), count, not include_seen)
