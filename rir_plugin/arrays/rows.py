"""The one form in which interactions reach the kernels, and the checks that lead to it."""

from dataclasses import dataclass
from itertools import accumulate
from typing import TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from ..kernels import sparse
from ..kernels.arguments import RowBlock
from ..runtime.threads import even_blocks, run

MOST_IDS = 2**31 - 1

SparseMatrix: TypeAlias = scipy.sparse.spmatrix | scipy.sparse.sparray


@dataclass(frozen=True)
class Rows:
    """CSR rows with 64-bit offsets. Those from `checked_rows` are sorted and free of repeats."""

    indptr: NDArray[np.int64]
    indices: NDArray[np.int32]
    columns: int
    values: NDArray | None = None  # along the first axis, one for each entry

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @property
    def counts(self) -> NDArray[np.int64]:
        return np.diff(self.indptr)

    def offsets(self, block: slice) -> NDArray[np.int64]:
        return self.indptr[block.start : block.stop + 1]

    def block(self, rows: slice, with_values: bool = False) -> RowBlock:
        return RowBlock(self.offsets(rows), self.indices, self.values if with_values else None)

    def row(self, number: int) -> NDArray[np.int32]:
        return self.indices[self.indptr[number] : self.indptr[number + 1]]

    def owners(self) -> NDArray[np.int32]:
        """Each entry's row."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.counts)

    def take(self, numbers: NDArray) -> "Rows":
        return self._select(*self.entries_of(numbers))

    def entries_of(self, numbers: NDArray) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The offsets that these rows would have alone, and the places of their entries."""
        starts = self.indptr[numbers]
        counts = self.indptr[numbers + 1] - starts
        indptr = np.concatenate([[0], np.cumsum(counts)])
        return indptr, np.repeat(starts - indptr[:-1], counts) + np.arange(indptr[-1])

    def where(self, keep: NDArray[np.bool_]) -> "Rows":
        """A copy with only the entries that are marked in `keep`."""
        return self._select(offsets_where(self.indptr, keep), keep)

    def _select(self, indptr: NDArray[np.int64], entries: NDArray) -> "Rows":
        values = None if self.values is None else self.values[entries]
        return Rows(indptr, self.indices[entries], self.columns, values)

    def squared(self, count: int) -> "Rows":
        """A copy that is grown to so many rows and columns."""
        if count == len(self) == self.columns:
            return self
        return Rows(
            np.pad(self.indptr, (0, count - len(self)), "edge"), self.indices, count, self.values
        )

    def compacted(self) -> tuple["Rows", NDArray | slice]:
        """A copy without unused columns, where that pays, and the columns kept: one or more."""
        if len(self.indices) > self.columns:
            return self, slice(None)
        if len(self) == 1 and len(self.indices):
            count = len(self.indices)
            return Rows(
                self.indptr, np.arange(count, dtype=np.int32), count, self.values
            ), self.indices
        named, places = np.unique(np.append(self.indices, 0), return_inverse=True)
        return Rows(self.indptr, places[:-1].astype(np.int32), len(named), self.values), named

    def holds(self, rows: NDArray, columns: NDArray) -> NDArray[np.bool_]:
        """Whether each (row, column) is an entry."""
        kind = np.result_type(rows, columns, np.int32)
        rows, columns = np.broadcast_arrays(rows, columns)
        marks = np.empty(rows.size, np.uint8)
        sparse.mark_entries(
            np.ascontiguousarray(self.indptr, np.int64),
            np.ascontiguousarray(self.indices, np.int32),
            np.ascontiguousarray(rows, kind).ravel(),
            np.ascontiguousarray(columns, kind).ravel(),
            marks,
        )
        return marks.view(bool).reshape(rows.shape)

    def column_counts(self, block: slice | None = None) -> NDArray[np.int64]:
        offsets = self.indptr if block is None else self.offsets(block)
        counts = np.zeros(self.columns, np.int64)
        sparse.count_columns(self.indices[offsets[0] : offsets[-1]], counts)
        return counts

    def transposed(self, threads: int = 1) -> "Rows":
        """The transpose, which is the same for any number of threads. Values must be floats."""
        entries = len(self.indices)
        # Each part needs a cursor for every column, which must not outweigh the entries.
        parts = max(1, min(threads, entries // (self.columns + 10_000)))
        inner = np.searchsorted(self.indptr, np.arange(1, parts) * entries // parts).tolist()
        blocks = list(map(slice, [0, *inner], [*inner, len(self)]))
        counts = run(self.column_counts, blocks, threads)
        indptr = np.concatenate([[0], np.cumsum(sum(counts))])
        cursors = list(accumulate(counts[:-1], initial=indptr[:-1].copy()))

        values = np.empty((entries, 0), np.float32) if self.values is None else self.values
        indices, moved = np.empty_like(self.indices), np.empty_like(values)
        source, target = (a if a.ndim == 2 else a[:, None] for a in (values, moved))

        def scatter(part: int) -> None:
            block = blocks[part]
            sparse.scatter_columns(
                source, self.block(block), block.start, cursors[part], indices, target
            )

        run(scatter, range(parts), threads)
        return Rows(indptr, indices, len(self), None if self.values is None else moved)

    def to_scipy(self) -> scipy.sparse.csr_matrix:
        values = np.ones(len(self.indices), np.float32) if self.values is None else self.values
        return scipy.sparse.csr_matrix(
            (values, self.indices, self.indptr), shape=(len(self), self.columns)
        )


def offsets_where(indptr: NDArray, keep: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The rows' offsets among the entries that are marked in `keep`."""
    if keep.shape != (indptr[-1],):
        raise IndexError(f"{len(keep)} marks do not fit {indptr[-1]} entries")
    offsets, marks = np.empty(len(indptr), np.int64), np.ascontiguousarray(keep, bool)
    sparse.count_marks(np.ascontiguousarray(indptr, np.int64), marks.view(np.uint8), offsets)
    return offsets


def grouped(keys: NDArray, count: int) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """Offsets and a stable order by key, in linear time."""
    keys, counts = np.ascontiguousarray(keys, np.int32), np.zeros(count, np.int64)
    sparse.count_columns(keys, counts)
    indptr, order = np.append(0, np.cumsum(counts)), np.empty(len(keys), np.int32)
    sparse.order_by_key(keys, indptr[:-1].copy(), order)
    return indptr, order


def gathered(column: NDArray, order: NDArray[np.int32], threads: int) -> NDArray:
    """`column[order]`, for an order from `grouped`. Threads share the waits for memory."""
    column, result = np.ascontiguousarray(column), np.empty(len(order), column.dtype)

    def gather(block: slice) -> None:
        column.take(order[block], out=result[block], mode="clip")  # the default mode buffers

    run(gather, even_blocks(len(order), 1 << 17), threads)
    return result


def checked_rows(matrix: SparseMatrix, name: str) -> Rows:
    """The entries above zero of any SciPy sparse matrix, repeats added up first.

    The result may share memory with `matrix`, which is never changed.
    """
    if not scipy.sparse.issparse(matrix):
        raise TypeError(f"{name} must be a SciPy sparse matrix, not {type(matrix).__name__}")
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {matrix.dtype}")
    if max(matrix.shape) > MOST_IDS:
        raise ValueError(f"{name} has shape {matrix.shape}; the limit is {MOST_IDS:,} on each side")
    shape = (1, *matrix.shape) if matrix.ndim == 1 else matrix.shape  # a csr_array's single row
    if len(shape) != 2:
        raise ValueError(f"{name} must have two dimensions, but has shape {shape}")

    if matrix.format == "csc":
        indptr, indices, values = _checked_arrays(matrix, shape[::-1], name)
        flipped = scipy.sparse.csc_matrix((values, indices, indptr), shape=shape)
        return checked_rows(flipped.tocsr(), name)
    if matrix.format != "csr":
        return checked_rows(_from_coordinates(matrix.reshape(shape).tocoo(), name), name)

    indptr, indices, values = _checked_arrays(matrix, shape, name)
    if not sparse.rows_are_increasing(indptr, indices):
        # In float64, since repeats can overflow a small integer type.
        merged = scipy.sparse.csr_matrix(
            (values.astype(np.float64), indices.copy(), indptr.copy()), shape=shape
        )
        merged.sum_duplicates()
        indptr, indices, values = _checked_arrays(merged, shape, name)
    if len(values):
        lowest, highest = values.min(), values.max()
        if not (np.isfinite(lowest) and np.isfinite(highest)):
            entry = int(np.argmin(np.isfinite(values)))
            raise ValueError(
                f"{name} holds {'NaN' if np.isnan(values[entry]) else 'infinity'} in row "
                f"{np.searchsorted(indptr, entry, 'right') - 1}, column {indices[entry]}"
            )
        if lowest <= 0:
            return Rows(indptr, indices, int(shape[1]), values).where(values > 0)
    return Rows(indptr, indices, int(shape[1]), values)


def _checked_arrays(
    matrix: SparseMatrix, shape: tuple[int, ...], name: str
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray]:
    indptr = np.ascontiguousarray(matrix.indptr, np.int64)
    if (
        indptr.shape != (shape[0] + 1,)
        or indptr[0] != 0
        or indptr[-1] > min(len(matrix.indices), len(matrix.data))
        or (indptr[1:] < indptr[:-1]).any()
    ):
        raise ValueError(f"{name} is corrupt: its indptr does not fit its shape and indices")
    indices = matrix.indices[: indptr[-1]]
    _check_range(indices, shape[1], name)
    return indptr, np.ascontiguousarray(indices, np.int32), matrix.data[: indptr[-1]]


def _from_coordinates(matrix: SparseMatrix, name: str) -> scipy.sparse.csr_matrix:
    _check_range(matrix.row, matrix.shape[0], name)
    _check_range(matrix.col, matrix.shape[1], name)
    values = matrix.data.astype(np.float64)
    return scipy.sparse.csr_matrix((values, (matrix.row, matrix.col)), shape=matrix.shape)


def _check_range(indices: NDArray, limit: int, name: str) -> None:
    if len(indices) and (indices.min() < 0 or indices.max() >= limit):
        raise ValueError(f"{name} is corrupt: it has indices outside 0 to {limit - 1}")
