"""The public index of binary codes."""

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import MOST_IDS, SparseMatrix, checked_rows
from ..runtime.memory import require_memory
from ..runtime.threads import thread_count
from ..settings import whole
from .codes import NO_DISTANCE, Scanner  # pickles find Scanner here
from .index import Filter, padded

_MOST_BYTES = 1024


class HammingIndex:
    """Finds the codes nearest to a query, exactly. `len` gives the number of codes.

    Args:
        codes: A uint8 array with a row of 1 to 1,024 bytes for each code. It is copied.
        num_threads: Threads; 0 takes every core that may be used.

    Raises:
        ValueError: If `codes` has another type or shape.

    Examples:
        >>> index = HammingIndex(np.array([[0b0000], [0b0111], [0b0001]], np.uint8))
        >>> ids, distances = index.search(np.array([0b0011], np.uint8), k=2)
        >>> ids.tolist(), distances.tolist()
        ([1, 2], [1, 1])
    """

    def __init__(self, codes: NDArray[np.uint8], num_threads: int = 0) -> None:
        self.num_threads = whole(0).validate("num_threads", num_threads)
        self._scanner = Scanner(_checked_codes(codes, "codes"))

    def __len__(self) -> int:
        return len(self._scanner)

    def search(
        self, queries: NDArray[np.uint8], k: int, exclude: SparseMatrix | None = None
    ) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """The nearest codes, nearest first and the lower id first among equals.

        Args:
            queries: One code, or a uint8 array with a row for each.
            k: How many to find for each.
            exclude: A sparse matrix with a row for each query. Its entries above zero are left out.

        Returns:
            Ids and distances, with a row for each query unless there was one code. Where fewer
                than k codes remain, the id is -1 and the distance the largest int32.

        Raises:
            ValueError: If k is below 1, or `queries` or `exclude` has the wrong shape.
            MemoryError: If the result would not fit in memory.
        """
        if np.ndim(queries) == 1:
            ids, distances = self.search(np.asarray(queries)[None], k, exclude)
            return ids[0], distances[0]
        k, queries = whole(1, MOST_IDS).validate("k", k), _checked_codes(queries, "queries")
        if queries.shape[1] != self._scanner.size:
            raise ValueError(
                f"queries have {queries.shape[1]} bytes, but the codes have {self._scanner.size}"
            )
        rows = None if exclude is None else checked_rows(exclude, "exclude")
        if rows is not None and (len(rows) != len(queries) or rows.columns > len(self)):
            shape = (len(rows), rows.columns)
            raise ValueError(f"exclude has shape {shape}, not {len(queries), len(self)}")
        require_memory(16 * len(queries) * k, f"k={k} for this batch")
        threads = thread_count(whole(0).validate("num_threads", self.num_threads))
        ranking = self._scanner.search(queries, min(k, len(self)), Filter(excluded=rows), threads)
        return padded(ranking, k, NO_DISTANCE)


def _checked_codes(given: object, name: str) -> NDArray[np.uint8]:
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
