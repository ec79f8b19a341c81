"""What each user has had."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..search.ties import most_popular_first


@dataclass(frozen=True)
class History:
    matrix: csr_matrix  # users by items, in the model's rows and columns

    def most_popular(self, count: int) -> NDArray[np.int32]:
        return most_popular_first(self.matrix.getnnz(axis=0))[:count]

    def row_with(self, items: NDArray) -> csr_matrix:
        """For someone new, with a typical value on each item."""
        values = np.full(len(items), np.median(self.matrix.data[:100_000]))
        return csr_matrix((values, (np.zeros_like(items), items)), (1, self.matrix.shape[1]))

    def plus(self, added: csr_matrix) -> "History":
        """`added` may have more rows and columns."""
        before = self.matrix.copy()
        before.resize(added.shape)
        return History(before + added)
