"""The best items by dot product."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..kernels.arguments import Visit
from ..runtime.threads import even_blocks, run
from .index import Filter, Ranking

_QUERIES_WORTH_SORTING = 256


@dataclass(frozen=True)
class DotIndex:
    """An exact index by dot product. Among equal scores the lower id comes first.

    It holds no copy of contiguous vectors.
    """

    vectors: NDArray

    def __len__(self) -> int:
        return len(self.vectors)

    def search(self, queries: NDArray, k: int, filter: Filter, threads: int) -> Ranking:
        items = np.ascontiguousarray(self.vectors)
        ids = np.empty((len(queries), k), np.int32)
        scores = np.empty(ids.shape, items.dtype)
        if not k:
            return ids, scores
        queries, candidates, reaches = (
            np.ascontiguousarray(queries, items.dtype),
            filter.allowed_among(len(items)),
            None,
        )
        if len(queries) >= _QUERIES_WORTH_SORTING:
            candidates, reaches = longest_first(items, candidates)

        def search(block: slice) -> None:
            batch, excluded = queries[block], filter.excluded_for(block)
            visit = Visit(candidates, reaches, None if reaches is None else _lengths(batch))
            kernels.best.search(batch, items, visit, excluded, ids[block], scores[block])

        # A block's queries share each read of the items, and come in whole panels of 16.
        size = min(192, 16 * -(-len(queries) // (16 * threads)))
        run(search, even_blocks(len(queries), max(size, 1)), threads)
        return ids, scores

    def best_of(self, queries: NDArray, ids: NDArray[np.int32], k: int, threads: int) -> Ranking:
        """The best k of each query's own `ids`. Equals keep their order."""
        items = np.ascontiguousarray(self.vectors)
        queries = np.ascontiguousarray(queries, items.dtype)
        best = np.empty((len(ids), min(k, ids.shape[1])), np.int32)
        best_scores = np.empty(best.shape, items.dtype)

        def order(block: slice) -> None:
            scores = np.empty(ids[block].shape, items.dtype)
            kernels.best.score_listed(queries[block], items, ids[block], scores)
            places = np.argsort(-scores, axis=1, kind="stable")[:, :k]
            best[block] = np.take_along_axis(ids[block], places, 1)
            best_scores[block] = np.take_along_axis(scores, places, 1)

        run(order, even_blocks(len(ids), 256), threads)
        return best, best_scores


def _lengths(rows: NDArray) -> NDArray[np.float64]:
    """The rows' lengths, rounded up so that no computed dot product exceeds two's product."""
    limits, depth = np.finfo(rows.dtype), rows.shape[1]
    with np.errstate(over="ignore", under="ignore"):
        squares = np.einsum("ij,ij->i", rows, rows).astype(np.float64)
        return np.sqrt(squares + depth * float(limits.tiny)) * (1 + 2 * depth * float(limits.eps))


def longest_first(
    items: NDArray, candidates: NDArray[np.int32] | None
) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    """An order in which a query can stop early, and the greatest length from each place on."""
    lengths = _lengths(items) if candidates is None else _lengths(items[candidates])
    # By the first 16 bits only, since NumPy sorts those in linear time.
    order = np.argsort(~(lengths.view(np.uint64) >> 47).astype(np.uint16), kind="stable")
    reaches = np.maximum.accumulate(lengths[order[::-1]])[::-1].copy()
    return order.astype(np.int32) if candidates is None else candidates[order], reaches
