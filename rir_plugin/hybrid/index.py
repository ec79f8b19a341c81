"""Exact search by the hybrid's score."""

import functools

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..kernels.arguments import Network, UserQueries
from ..runtime.threads import even_blocks, run
from ..search.index import Filter, Ranking
from ..search.pruned import bitmap_of
from . import shelves


class BlendIndex:
    """An exact index by the hybrid's score. Among equal scores the lower id comes first."""

    def __init__(
        self,
        blender: "kernels.blend.Blender",
        weights: NDArray,
        biases: NDArray,
        content: tuple[NDArray, NDArray] | None,
        network: Network | None,
        favourites: NDArray[np.int32],
        lengths: NDArray[np.float32],
        is_exact: bool = True,
    ) -> None:
        self.count, self.favourites = len(biases), favourites
        padded = np.full(self.count + -self.count % 64, -np.inf, np.float32)
        padded[: self.count] = biases
        is_shelved = content is None and self.count >= shelves.FEWEST_ITEMS
        shelved = (
            shelves.shelves_of(padded[: self.count], lengths[: self.count], is_exact)
            if is_shelved
            else None
        )
        head = weights.astype(np.float32), padded, content, network, favourites, shelved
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
