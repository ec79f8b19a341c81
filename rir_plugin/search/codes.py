"""Exact search over checked binary codes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..kernels.arguments import Tiles
from ..runtime.memory import aligned_zeros
from ..runtime.threads import even_blocks, run
from .index import Filter, Ranking

NO_DISTANCE = np.iinfo(np.int32).max
_TILE, _PADDING = 64, 256  # in codes, as hamming.pyx needs
# Waking a thread costs about as much as scanning half this many bytes.
_LEAST_BYTES_A_THREAD = 1 << 21


def tiled(codes: NDArray[np.uint8], order: NDArray[np.int32] | None) -> NDArray[np.uint8]:
    """Lays out codes in that order, as the scans read them."""
    count, size = codes.shape
    padded = np.zeros(((count // _PADDING + 1) * _PADDING, size), np.uint8)
    padded[:count] = codes if order is None else codes[order]
    tiles = aligned_zeros((len(padded) // _TILE, size, _TILE), np.uint8)
    tiles[:] = padded.reshape(-1, _TILE, size).transpose(0, 2, 1)
    return tiles


class Scanner:
    """An index whose scores are distances. Ties go to the id that is earlier in `order`."""

    def __init__(self, codes: NDArray[np.uint8], order: NDArray[np.int32] | None = None) -> None:
        self.count, self.size = codes.shape
        self.order = order
        self.tiles = tiled(codes, order)

    def __len__(self) -> int:
        return self.count

    def search(self, queries: NDArray[np.uint8], k: int, filter: Filter, threads: int) -> Ranking:
        shape = (len(queries), k)
        if 0 in shape:
            return np.empty(shape, np.int32), np.empty(shape, np.int32)
        allowed = None
        if (allowed_ids := filter.allowed_among(self.count)) is not None:
            allowed = np.zeros(self.count, np.uint8)
            allowed[allowed_ids] = 1
        # A batch shares the work of splitting codes into 4-bit groups; its tables stay in cache.
        batch = min(-(-len(queries) // threads), max(8, 1024 // self.size), max(1, (1 << 20) // k))
        batches = even_blocks(len(queries), batch)
        parts = max(1, min(threads // len(batches), self.tiles.size // _LEAST_BYTES_A_THREAD))
        spans = even_blocks(self.count, (self.count // (parts * _PADDING) + 1) * _PADDING)
        places = np.full((len(spans), *shape), -1, np.int32)
        distances = np.full(places.shape, NO_DISTANCE, np.int32)

        def scan(job: tuple[slice, int]) -> None:
            block, part = job
            kernels.hamming.search(
                queries[block],
                Tiles(self.tiles, self.order, spans[part].start, spans[part].stop),
                allowed,
                filter.excluded_for(block),
                places[part, block],
                distances[part, block],
            )

        run(scan, [(block, part) for block in batches for part in range(len(spans))], threads)
        ids, nearest = (places[0], distances[0]) if len(spans) == 1 else _merged(places, distances)
        return (ids if self.order is None else np.where(ids < 0, ids, self.order[ids])), nearest


def _merged(places: NDArray, distances: NDArray) -> tuple[NDArray, NDArray]:
    count = places.shape[2]
    keys = np.sort(np.hstack(list(distances.astype(np.int64) << 32 | places.view(np.uint32))))
    return keys[:, :count].astype(np.int32), (keys[:, :count] >> 32).astype(np.int32)


@dataclass(frozen=True)
class CodeIndex:
    """An index that scores a code by equal bits less different ones, or by their share."""

    scanner: Scanner
    bits: int
    relative: bool = False

    def __len__(self) -> int:
        return len(self.scanner)

    def search(self, queries: NDArray[np.uint8], k: int, filter: Filter, threads: int) -> Ranking:
        ids, distances = self.scanner.search(queries, k, filter, threads)
        scores = self.bits - 2 * distances.astype(np.float32)
        return ids, scores / self.bits if self.relative else scores
