"""The nearest rows by cosine."""

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from .floats import DotIndex
from .index import Filter, Ranking


def centre_of(factors: NDArray, among: NDArray[np.bool_] | None) -> NDArray:
    """The mean of those rows, or else the origin."""
    centre = np.zeros(factors.shape[1], factors.dtype)
    if among is not None and among.any():
        centre[:] = factors.mean(axis=0, dtype=np.float64, where=among[:, None])
    return centre


class CosineIndex:
    """An exact index by cosine."""

    def __init__(self, factors: NDArray, centre: NDArray) -> None:
        """Angles are taken about `centre`."""
        self.centre = centre
        self.directions = DotIndex(self.direction(factors))

    def __len__(self) -> int:
        return len(self.directions)

    def direction(self, vectors: NDArray) -> NDArray:
        vectors = np.ascontiguousarray(vectors, self.centre.dtype)
        directions = np.empty_like(vectors)
        kernels.pruned.fill_directions(vectors, self.centre, directions)
        return directions

    def search(self, queries: NDArray, k: int, filter: Filter, threads: int) -> Ranking:
        return self.directions.search(self.direction(queries), k, filter, threads)

    def best_of(self, queries: NDArray, ids: NDArray[np.int32], k: int, threads: int) -> Ranking:
        return self.directions.best_of(self.direction(queries), ids, k, threads)
