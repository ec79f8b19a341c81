"""The nearest rows by cosine."""

import numpy as np
from numpy.typing import NDArray

from .floats import best_by_dot


class CosineIndex:
    def __init__(self, factors: NDArray, centre_on: NDArray[np.bool_] | None = None) -> None:
        """Angles are taken about the mean of the rows in `centre_on`."""
        self.centre = np.zeros(factors.shape[1], factors.dtype)
        if centre_on is not None and centre_on.any():
            self.centre[:] = factors.mean(axis=0, dtype=np.float64, where=centre_on[:, None])
        self.directions = self.direction(factors)

    def direction(self, vectors: NDArray) -> NDArray:
        centred = vectors - self.centre
        norms = np.sqrt(np.einsum("ij,ij->i", centred, centred))
        centred /= np.where(norms > 0, norms, 1)[:, None]
        return centred

    def search(
        self, queries: NDArray, count: int, threads: int, candidates: NDArray[np.int32] | None
    ) -> tuple[NDArray[np.int32], NDArray]:
        return best_by_dot(
            self.direction(queries), self.directions, count, threads, None, candidates
        )
