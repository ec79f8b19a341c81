"""Builds the finders that answer one query at a time, and the bitmap that limit them."""

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..kernels import requests
from ..kernels.arguments import Bitmap, Cones, Route, Sketch
from ..runtime.memory import aligned_zeros
from ..runtime.threads import even_blocks, run
from .cosine import CosineIndex
from .floats import longest_first
from .index import Filter

_BLOCK = 64  # as in simd/sketch.h
# Below this share of the items, scoring those that are allowed beats a scan.
_FEW = 1 / 64
_MOST_CLUSTERS = 512
FEWEST_FACTORS = 8  # a sketch of fewer would take over 40% of their memory


def dot_finder(vectors: NDArray, threads: int) -> "kernels.pruned.Finder":
    order, reaches = longest_first(vectors, None)
    route, sketch = Route(order, reaches[::_BLOCK].copy()), sketch_of(vectors, None, order, threads)
    return kernels.pruned.FloatFinder(vectors, None, route, sketch, None)


def cosine_finder(
    vectors: NDArray, centre: NDArray, active: NDArray[np.bool_], threads: int
) -> "kernels.pruned.Finder":
    ids = _like_beside_like(vectors, centre, np.flatnonzero(active).astype(np.int32), threads)
    sketch, width = sketch_of(vectors, centre, ids, threads), -(-vectors.shape[1] // 16) * 16
    blocks = len(sketch.missed)
    cones = Cones(aligned_zeros((blocks, width), np.float32), np.empty(blocks, np.float32))

    def fill(part: slice) -> None:
        block_ids = ids[part.start * _BLOCK : part.stop * _BLOCK]
        kernels.pruned.fill_cones(vectors, centre, block_ids, Cones._make(a[part] for a in cones))

    run(fill, even_blocks(blocks, 256), threads)
    return kernels.pruned.FloatFinder(
        vectors, centre, Route(ids, np.full(blocks, np.inf)), sketch, cones
    )


def _like_beside_like(
    vectors: NDArray, centre: NDArray, ids: NDArray[np.int32], threads: int
) -> NDArray[np.int32]:
    """Orders ids by the nearest of some cluster means, and then from that outwards."""
    count = min(len(ids) // (2 * _BLOCK), _MOST_CLUSTERS)
    if count < 2:
        return ids

    def nearest(means: CosineIndex, rows: NDArray) -> NDArray[np.float64]:
        clusters, cosines = means.search(rows - centre, 1, Filter(), threads)
        return clusters[:, 0].clip(0) + (1 - np.nan_to_num(cosines[:, 0]).clip(-1, 1)) / 4

    sample, origin = (
        vectors[np.random.default_rng(0).choice(ids, 30 * count)],
        np.zeros_like(centre),
    )
    means = CosineIndex(sample[:count] - centre, origin)
    for _ in range(3):
        sums = np.zeros((count, len(centre)), centre.dtype)
        np.add.at(sums, nearest(means, sample).astype(int), means.direction(sample - centre))
        means = CosineIndex(sums, origin)
    keys = [nearest(means, vectors[ids[block]]) for block in even_blocks(len(ids), 1 << 14)]
    return ids[np.argsort(np.concatenate(keys))]


def sketch_of(
    vectors: NDArray, centre: NDArray | None, ids: NDArray[np.int32], threads: int
) -> Sketch:
    blocks, groups = -(-len(ids) // _BLOCK), -(-vectors.shape[1] // 8)
    sketch = Sketch(
        aligned_zeros((blocks, groups, 4 * _BLOCK), np.uint8),
        np.zeros((blocks, _BLOCK), np.float32),
        np.zeros(blocks, np.float32),
    )

    def fill(part: slice) -> None:
        block_ids = ids[part.start * _BLOCK : part.stop * _BLOCK]
        kernels.pruned.fill_sketch(
            vectors, centre, block_ids, Sketch._make(a[part] for a in sketch)
        )

    run(fill, even_blocks(blocks, 256), threads)
    return sketch


def bitmap_of(ids: NDArray, count: int, wanted: bool) -> Bitmap | None:
    """A bitmap of contiguous int32 or int64 ids in any order; None if one is out of range."""
    bits = bytearray((count + 7) // 8)
    listed = np.empty(len(ids), np.int32) if wanted and len(ids) <= _FEW * count else None
    if (distinct := requests.mark(ids, count, bits, listed)) < 0:
        return None
    return Bitmap(bits, wanted, None if listed is None else listed[:distinct])
