"""The baseline that offers everyone the most popular items."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.rows import checked_rows
from ..search.floats import best_by_dot


class Popularity:
    def fit(self, user_items: Any, show_progress: bool = False, callback: Any = None) -> None:
        rows = checked_rows(user_items, "user_items")
        self.user_factors = np.ones((len(rows), 1), np.float32)
        self.item_factors = rows.column_counts().astype(np.float32)[:, None]

    def recommend(self, userid: NDArray, user_items: Any, N: int = 10) -> tuple[NDArray, NDArray]:
        seen = checked_rows(user_items, "user_items")
        return best_by_dot(self.user_factors[userid], self.item_factors, N, 1, seen)
