"""The nearest rows by cosine."""

import numpy as np
from numpy.typing import NDArray

from .floats import DotIndex
from .index import Filter, Ranking


class CosineIndex:
    def __init__(self, factors: NDArray, centre_on: NDArray[np.bool_] | None = None) -> None:
        """Angles are taken about the mean of the rows in `centre_on`."""
        self.centre = np.zeros(factors.shape[1], factors.dtype)
        if centre_on is not None and centre_on.any():
            self.centre[:] = factors.mean(axis=0, dtype=np.float64, where=centre_on[:, None])
        self.directions = DotIndex(self.direction(factors))

    def __len__(self) -> int:
        return len(self.directions)

    def direction(self, vectors: NDArray) -> NDArray:
        centred = vectors - self.centre
        norms = np.sqrt(np.einsum("ij,ij->i", centred, centred))
        centred /= np.where(norms > 0, norms, 1)[:, None]
        return centred

    def search(self, queries: NDArray, k: int, filter: Filter, threads: int) -> Ranking:
        return self.directions.search(self.direction(queries), k, filter, threads)

    def best_of(self, queries: NDArray, ids: NDArray[np.int32], k: int, threads: int) -> Ranking:
        return self.directions.best_of(self.direction(queries), ids, k, threads)
