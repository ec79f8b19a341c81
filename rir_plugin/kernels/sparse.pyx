"""Loops over the structure of CSR matrices. Offsets are 64-bit throughout."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from .heap cimport holds
from .primitives cimport real


cdef extern from *:
    """
    #define RIR_FETCH(address) __builtin_prefetch(address, 0, 2)
    """
    void fetch "RIR_FETCH"(const void* address) nogil

cdef enum:
    AHEAD = 48  # entries

ctypedef fused index:
    int32_t
    int64_t


def rows_are_increasing(const int64_t[::1] indptr, const index[::1] indices):
    """Whether every row is sorted and free of repeats.

    Args:
        indptr: In, int64 [rows + 1].
        indices: In, int32 or int64 [entries].
    """
    cdef Py_ssize_t r, e
    cdef int disorder = 0
    with nogil:
        for r in range(indptr.shape[0] - 1):
            for e in range(indptr[r] + 1, indptr[r + 1]):
                disorder |= indices[e] <= indices[e - 1]
    return not disorder


def mark_entries(
    const int64_t[::1] indptr, const int32_t[::1] indices, const index[::1] rows,
    const index[::1] columns, uint8_t[::1] marks,
):
    """Marks the pairs of a row and a column that are entries. A row out of range has none.

    Args:
        indptr: In, int64 [rows + 1].
        indices: In, int32 [entries], increasing within a row.
        rows: In, int32 or int64 [pairs].
        columns: In, of the same type [pairs].
        marks: Out, uint8 [pairs].
    """
    cdef Py_ssize_t k, row
    with nogil:
        for k in range(rows.shape[0]):
            row = rows[k]
            marks[k] = 0 <= row < indptr.shape[0] - 1 and holds(
                &indices[0] + indptr[row], indptr[row + 1] - indptr[row], columns[k])


def count_columns(const int32_t[::1] indices, int64_t[::1] counts):
    """Adds up each column's number of entries.

    Args:
        indices: In, int32 [entries].
        counts: In and out, int64 [columns].
    """
    cdef Py_ssize_t e
    with nogil:
        for e in range(indices.shape[0]):
            counts[indices[e]] += 1


def count_marks(const int64_t[::1] indptr, const uint8_t[::1] marks, int64_t[::1] before):
    """Counts the marked entries before each offset.

    Args:
        indptr: In, int64 [rows + 1], from 0.
        marks: In, uint8 [entries], each 0 or 1.
        before: Out, int64 [rows + 1].
    """
    cdef Py_ssize_t r, e, count = 0
    with nogil:
        before[0] = 0
        for r in range(indptr.shape[0] - 1):
            for e in range(indptr[r], indptr[r + 1]):
                count += marks[e]
            before[r + 1] = count


def order_by_key(const int32_t[::1] keys, int64_t[::1] cursors, int32_t[::1] order):
    """Lists the places of the keys by key. Equal ones keep their order.

    Args:
        keys: In, int32 [entries].
        cursors: In and out, int64 [above every key]: where each key's next place goes.
        order: Out, int32 [entries].
    """
    cdef Py_ssize_t e, last = keys.shape[0] - 1
    with nogil:
        for e in range(keys.shape[0]):
            fetch(&cursors[keys[min(e + AHEAD, last)]])
            fetch(&order[0] + cursors[keys[min(e + AHEAD // 2, last)]])
            order[cursors[keys[e]]] = e
            cursors[keys[e]] += 1


def scatter_columns(
    const real[:, ::1] payload, block, Py_ssize_t first_row, int64_t[::1] cursors,
    int32_t[::1] rows, real[:, ::1] moved,
):
    """Writes a block of rows into the transposed matrix.

    Args:
        payload: In, real [entries, any]: what moves with each entry. It may have no columns.
        block: In, RowBlock. Its values are not read.
        first_row: In: the number of the block's first row.
        cursors: In and out, int64 [columns]: where each column's next entry goes.
        rows: Out, int32 [entries]: the transposed matrix's indices.
        moved: Out, real [entries, any]: the payload, in the order of `rows`.
    """
    cdef const int64_t[::1] indptr = block.indptr
    cdef const int32_t[::1] indices = block.indices
    cdef Py_ssize_t r, e, k, to, last = indptr[indptr.shape[0] - 1] - 1
    with nogil:
        for r in range(indptr.shape[0] - 1):
            for e in range(indptr[r], indptr[r + 1]):
                to = cursors[indices[min(e + AHEAD, last)]]
                fetch(&rows[to])
                if payload.shape[1]:
                    fetch(&moved[to, 0])
                to = cursors[indices[e]]
                cursors[indices[e]] = to + 1
                rows[to] = first_row + r
                if payload.shape[1] == 2:  # as in each epoch of the logit loss
                    moved[to, 0], moved[to, 1] = payload[e, 0], payload[e, 1]
                    continue
                for k in range(payload.shape[1]):
                    moved[to, k] = payload[e, k]


def sum_rows(
    const real[::1] values, const int64_t[::1] indptr, const int32_t[::1] indices, double[::1] sums
):
    """Adds up a value over each row's entries.

    Args:
        values: In, real [columns] or, without `indices`, [entries].
        indptr: In, int64 [rows + 1].
        indices: In, int32 [entries]; or None.
        sums: Out, float64 [rows].
    """
    cdef Py_ssize_t r, e
    cdef double total
    with nogil:
        for r in range(indptr.shape[0] - 1):
            total = 0
            for e in range(indptr[r], indptr[r + 1]):
                total += values[e if indices is None else indices[e]]
            sums[r] = total
