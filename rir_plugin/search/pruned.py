"""Builds the finders that answer one query at a time, and the marks that limit them."""

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..data.memory import aligned_zeros
from ..kernels import requests
from ..kernels.arguments import Marks, Route, Sketch
from ..kernels.threads import even_blocks, run
from .floats import longest_first

_BLOCK = 64  # as in simd/sketch.h
# Below this share of the items, scoring those that are allowed beats a scan.
_FEW = 1 / 64
FEWEST_FACTORS = 8  # a sketch of fewer would take over 40% of their memory


def dot_finder(vectors: NDArray, threads: int) -> "kernels.pruned.Finder":
    order, reaches = longest_first(vectors, None)
    return _sketched(vectors, None, Route(order, reaches[::_BLOCK].copy()), threads)


def cosine_finder(
    vectors: NDArray, centre: NDArray, active: NDArray[np.bool_], threads: int
) -> "kernels.pruned.Finder":
    ids = np.flatnonzero(active).astype(np.int32)
    return _sketched(vectors, centre, Route(ids, np.full(-(-len(ids) // _BLOCK), np.inf)), threads)


def _sketched(
    vectors: NDArray, centre: NDArray | None, route: Route, threads: int
) -> "kernels.pruned.Finder":
    blocks, groups = len(route.reaches), -(-vectors.shape[1] // 8)
    sketch = Sketch(
        aligned_zeros((blocks, groups, 4 * _BLOCK), np.uint8),
        np.zeros((blocks, _BLOCK), np.float32),
        np.zeros(blocks, np.float32),
    )

    def fill(part: slice) -> None:
        ids = route.ids[part.start * _BLOCK : part.stop * _BLOCK]
        kernels.pruned.fill_sketch(vectors, centre, ids, Sketch._make(a[part] for a in sketch))

    run(fill, even_blocks(blocks, 256), threads)
    return kernels.pruned.FloatFinder(vectors, centre, route, sketch)


def marks_of(ids: NDArray, count: int, wanted: bool) -> Marks | None:
    """From contiguous int32 or int64 ids, in any order. None if one is not below `count`."""
    bits = bytearray((count + 7) // 8)
    listed = np.empty(len(ids), np.int32) if wanted and len(ids) <= _FEW * count else None
    if (distinct := requests.mark(ids, count, bits, listed)) < 0:
        return None
    return Marks(bits, wanted, None if listed is None else listed[:distinct])
