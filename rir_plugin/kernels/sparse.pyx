"""Loops over the structure of CSR matrices. Offsets are 64-bit throughout."""

from libc.stdint cimport int32_t, int64_t

from .primitives cimport real

ctypedef fused index:
    int32_t
    int64_t


def rows_are_increasing(const int64_t[::1] indptr, const index[::1] indices):
    """Whether every row is sorted and free of repeats."""
    cdef Py_ssize_t r, e
    cdef int disorder = 0
    with nogil:
        for r in range(indptr.shape[0] - 1):
            for e in range(indptr[r] + 1, indptr[r + 1]):
                disorder |= indices[e] <= indices[e - 1]
    return not disorder


def count_columns(const int32_t[::1] indices, int64_t[::1] counts):
    """Adds each column's number of entries to `counts`."""
    cdef Py_ssize_t e
    with nogil:
        for e in range(indices.shape[0]):
            counts[indices[e]] += 1


def scatter_columns(
    const real[:, ::1] payload,  # a row for each entry; it may have no columns
    const int64_t[::1] indptr,
    const int32_t[::1] indices,
    Py_ssize_t first_row,
    int64_t[::1] cursors,  # in and out: where each column's next entry goes
    int32_t[::1] rows,  # out
    real[:, ::1] moved,  # out: the payload, in the order of `rows`
):
    """Writes a block of rows into the transposed matrix."""
    cdef Py_ssize_t r, e, k, to
    with nogil:
        for r in range(indptr.shape[0] - 1):
            for e in range(indptr[r], indptr[r + 1]):
                to = cursors[indices[e]]
                cursors[indices[e]] = to + 1
                rows[to] = first_row + r
                for k in range(payload.shape[1]):
                    moved[to, k] = payload[e, k]


def sum_rows(
    const real[::1] values,
    const int64_t[::1] indptr,
    const int32_t[::1] indices,  # or None, if `values` has one for each entry and not each column
    double[::1] sums,  # out
):
    cdef Py_ssize_t r, e
    cdef double total
    with nogil:
        for r in range(indptr.shape[0] - 1):
            total = 0
            for e in range(indptr[r], indptr[r + 1]):
                total += values[e if indices is None else indices[e]]
            sums[r] = total
