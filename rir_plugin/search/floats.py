"""The best items by dot product."""

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..data.rows import Rows
from ..kernels.threads import even_blocks, run


def best_by_dot(
    queries: NDArray,
    items: NDArray,
    count: int,
    threads: int,
    exclude: Rows | None = None,
    candidates: NDArray[np.int32] | None = None,
) -> tuple[NDArray[np.int32], NDArray]:
    """Ids and scores, best first and the lower id first among equals; -1 where items ran out.

    `candidates` must increase. A score has the same bits in any batch.
    """
    ids = np.empty((len(queries), count), np.int32)
    scores = np.empty(ids.shape, items.dtype)
    if not count:
        return ids, scores
    queries, items = np.ascontiguousarray(queries, items.dtype), np.ascontiguousarray(items)

    def search(block: slice) -> None:
        skip = (None, None) if exclude is None else (exclude.offsets(block), exclude.indices)
        kernels.best.search(queries[block], items, candidates, *skip, ids[block], scores[block])

    # A block's queries share each read of the items, and come in whole panels of 16.
    size = min(96, 16 * -(-len(queries) // (16 * threads)))
    run(search, even_blocks(len(queries), max(size, 1)), threads)
    return ids, scores
