"""Exact search over binary codes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..data.memory import require_memory
from ..data.rows import MOST_IDS, Rows, checked_rows
from ..kernels.threads import even_blocks, run, thread_count
from ..solvers.declaration import whole
from .floats import exclusions

_MOST_BYTES = 1024
_TILE, _PADDING = 64, 256  # in codes, as hamming.pyx needs
_NO_DISTANCE = np.iinfo(np.int32).max
# Waking a thread costs about as much as scanning half this many bytes.
_LEAST_BYTES_A_THREAD = 1 << 21


class HammingIndex:
    """Finds the codes nearest to a query. `codes` is a uint8 array with a row for each code."""

    def __init__(self, codes: NDArray[np.uint8], num_threads: int = 0) -> None:
        self.num_threads = whole(0).check("num_threads", num_threads)
        self._scanner = Scanner(_checked_codes(codes, "codes"))

    def __len__(self) -> int:
        return self._scanner.count

    def search(
        self, queries: NDArray[np.uint8], k: int, exclude: Any = None
    ) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """`(ids, distances)`, nearest first and the lower id first among equals.

        `exclude` is a sparse matrix with a row for each query; its entries above zero are left
        out. Where fewer than k codes remain, the id is -1 and the distance the largest int32.
        """
        if np.ndim(queries) == 1:
            ids, distances = self.search(np.asarray(queries)[None], k, exclude)
            return ids[0], distances[0]
        k, queries = whole(1, MOST_IDS).check("k", k), _checked_codes(queries, "queries")
        if queries.shape[1] != self._scanner.size:
            raise ValueError(
                f"queries have {queries.shape[1]} bytes, but the codes have {self._scanner.size}"
            )
        rows = None if exclude is None else checked_rows(exclude, "exclude")
        if rows is not None and (len(rows) != len(queries) or rows.columns > len(self)):
            raise ValueError(f"exclude has shape {exclude.shape}, not {len(queries), len(self)}")
        require_memory(16 * len(queries) * k, f"k={k} for this batch")
        threads = thread_count(whole(0).check("num_threads", self.num_threads))
        ids, distances = self._scanner.search(queries, min(k, len(self)), threads, rows)
        if k <= len(self):
            return ids, distances
        missing = ((0, 0), (0, k - len(self)))
        return (
            np.pad(ids, missing, constant_values=-1),
            np.pad(distances, missing, constant_values=_NO_DISTANCE),
        )


def _checked_codes(given: Any, name: str) -> NDArray[np.uint8]:
    codes = np.asarray(given)
    if codes.dtype != np.uint8 or codes.ndim != 2:
        raise ValueError(
            f"{name} must be a uint8 matrix of packed bits, as numpy.packbits makes, not "
            f"{codes.dtype} of shape {codes.shape}"
        )
    if not 1 <= codes.shape[1] <= _MOST_BYTES or len(codes) > MOST_IDS:
        raise ValueError(
            f"{name} has shape {codes.shape}; the limit is {MOST_IDS:,} rows of 1 to "
            f"{_MOST_BYTES:,} bytes"
        )
    return np.ascontiguousarray(codes)


class Scanner:
    """Checked codes, laid out for the scan. Ties go to the higher `priority`, then by id."""

    def __init__(self, codes: NDArray[np.uint8], priority: NDArray | None = None) -> None:
        self.count, self.size = codes.shape
        self.order = None
        if priority is not None:
            self.order = np.argsort(-priority, kind="stable").astype(np.int32)
        padded = np.zeros(((self.count // _PADDING + 1) * _PADDING, self.size), np.uint8)
        padded[: self.count] = codes if self.order is None else codes[self.order]
        self.tiles = np.ascontiguousarray(padded.reshape(-1, _TILE, self.size).transpose(0, 2, 1))

    def search(
        self,
        queries: NDArray[np.uint8],
        count: int,
        threads: int,
        exclude: Rows | None = None,
        candidates: NDArray[np.int32] | None = None,
    ) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        if not count or not len(queries):
            return np.empty((len(queries), count), np.int32), np.empty(
                (len(queries), count), np.int32
            )
        allowed = None
        if candidates is not None:
            allowed = np.zeros(self.count, np.uint8)
            allowed[candidates] = 1
        # A batch shares the work of splitting codes into 4-bit groups; its tables stay in cache.
        batch = min(
            -(-len(queries) // threads), max(8, 1024 // self.size), max(1, (1 << 20) // count)
        )
        batches = even_blocks(len(queries), batch)
        parts = max(1, min(threads // len(batches), self.tiles.size // _LEAST_BYTES_A_THREAD))
        spans = even_blocks(self.count, (self.count // (parts * _PADDING) + 1) * _PADDING)
        places = np.full((len(spans), len(queries), count), -1, np.int32)
        distances = np.full(places.shape, _NO_DISTANCE, np.int32)

        def scan(job: tuple[slice, int]) -> None:
            block, part = job
            kernels.hamming.search(
                queries[block],
                self.tiles,
                spans[part].start,
                spans[part].stop,
                self.order,
                allowed,
                *exclusions(exclude, block),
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
