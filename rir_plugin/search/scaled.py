"""Exact search by float queries, over items that are a scale times signs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..arrays.bits import Unpacking, pack
from ..kernels.arguments import Route
from ..runtime.threads import even_blocks, run
from .codes import CodeIndex, tiled
from .index import Filter, Ranking
from .pruned import bitmap_of

_BLOCK = 256  # as in simd/scaled.h


class ScaledIndex:
    """An exact index of scaled codes. Among equal scores the lower id comes first."""

    def __init__(self, items: Unpacking) -> None:
        assert items.scales is not None
        order = np.argsort(-items.scales).astype(np.int32)
        route = Route(order, items.scales[order[::_BLOCK]].astype(np.float64))
        self.count, tiles = len(order), tiled(items.codes, order)
        self.finder = kernels.pruned.ScaledFinder(
            items.codes, items.scales, items.bits, route, tiles
        )

    def __len__(self) -> int:
        return self.count

    def search(self, queries: NDArray, k: int, filter: Filter, threads: int) -> Ranking:
        ids, scores = np.empty((len(queries), k), np.int32), np.empty((len(queries), k), np.float32)
        queries = np.ascontiguousarray(queries, np.float32)
        allowed = filter.allowed_among(self.count)
        bitmap = None if allowed is None else bitmap_of(allowed, self.count, True)

        def search(block: slice) -> None:
            indptr, seen, _ = filter.excluded_for(block) or (None, None, None)
            self.finder.search(queries[block], indptr, seen, bitmap, ids[block], scores[block])

        size = min(max(len(queries) // (4 * threads), 1), 256)
        run(search, even_blocks(len(queries) if k else 0, size), threads)
        return ids, scores


@dataclass(frozen=True)
class SignIndex:
    """An index of codes that takes float queries by their signs, even at a scale of 0."""

    codes: CodeIndex

    def __len__(self) -> int:
        return len(self.codes)

    def search(self, queries: NDArray, k: int, filter: Filter, threads: int) -> Ranking:
        return self.codes.search(pack(~np.signbit(queries), self.codes.bits), k, filter, threads)
