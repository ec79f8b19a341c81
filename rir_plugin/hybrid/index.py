"""Exact search by the hybrid's score."""

import functools

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..kernels.arguments import Network, Shelves, UserQueries
from ..runtime.threads import even_blocks, run
from ..search.index import Filter, Ranking
from ..search.pruned import bitmap_of


class BlendIndex:
    """An exact index by the hybrid's score. Among equal scores the lower id comes first."""

    def __init__(
        self,
        blender: "kernels.blend.Blender",
        weights: NDArray,
        biases: NDArray[np.float32],
        content: tuple[NDArray, NDArray, NDArray[np.int32]] | None,
        network: Network | None,
        favourites: NDArray[np.int32],
        shelves: Shelves,
    ) -> None:
        self.count = len(biases)
        self.favourites = favourites if content is None else np.append(favourites, content[2])
        head = weights.astype(np.float32), biases, content, network, favourites, shelves
        self.find = functools.partial(blender.search, *head)

    def __len__(self) -> int:
        return self.count

    def search(self, queries: UserQueries, k: int, filter: Filter, threads: int) -> Ranking:
        ids, scores = np.empty((len(queries), k), np.int32), np.empty((len(queries), k), np.float32)
        allowed = filter.allowed_among(self.count)
        bitmap = None if allowed is None else bitmap_of(allowed, self.count, True)

        def search(block: slice) -> None:
            indptr, seen, _ = filter.excluded_for(block) or (None, None, None)
            self.find(queries[block], indptr, seen, bitmap, ids[block], scores[block])

        run(search, even_blocks(len(queries) if k else 0, 64), threads)
        return ids, scores
