"""Tells in one pass whether a single request's arrays are fit for a kernel as they are."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from .arguments cimport start_of

ctypedef fused integer:
    int32_t
    int64_t

ctypedef fused number:
    float
    double
    int32_t
    int64_t


cdef bint all_positive(const number* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t e
    cdef int good = 1
    for e in range(count):
        good &= (values[e] > 0) & (values[e] < INFINITY)
    return good


def is_plain_row(indices, values, Py_ssize_t columns):
    """Whether the indices increase within the columns, and the values are finite and above 0.

    Args:
        indices: In, int32 [entries].
        values: In, [entries]. Types but float32, float64, int32 and int64 are not plain.
        columns: In.
    """
    cdef const int32_t* ids = <const int32_t*>start_of(indices)
    cdef const void* numbers = start_of(values)
    cdef Py_ssize_t e, count = len(indices)
    cdef int good = not count or ids[0] >= 0 and ids[count - 1] < columns
    for e in range(1, count):
        good &= ids[e] > ids[e - 1]
    kind = values.dtype.char if good and values.dtype.isnative else ""
    if kind == "f":
        return all_positive(<const float*>numbers, count)
    if kind == "d":
        return all_positive(<const double*>numbers, count)
    if kind == "i":
        return all_positive(<const int32_t*>numbers, count)
    return kind == "l" and all_positive(<const int64_t*>numbers, count)


cdef Py_ssize_t mark_each(
    const integer* ids, Py_ssize_t count, uint64_t limit, uint8_t* bits, int32_t* listed
) noexcept nogil:
    cdef Py_ssize_t e, distinct = 0
    cdef uint64_t item
    for e in range(count):
        item = <uint64_t>ids[e]
        if item >= limit:
            return -1
        if listed:
            listed[distinct] = item
            distinct += not bits[item >> 3] >> (item & 7) & 1
        bits[item >> 3] |= 1 << (item & 7)
    return distinct


def mark(ids, Py_ssize_t limit, bits, listed):
    """Sets each id's bit. Returns how many it listed, or -1 if an id is out of range.

    Args:
        ids: In, int32 or int64 [ids].
        limit: In: above every id.
        bits: In and out, uint8 [limit / 8 rounded up].
        listed: Out, int32 [ids]: each id once; or None.
    """
    cdef const void* given = start_of(ids)
    cdef uint8_t* marks = <uint8_t*>start_of(bits)
    cdef int32_t* out = <int32_t*>start_of(listed)
    cdef Py_ssize_t count = len(ids), distinct
    cdef bint wide = ids.itemsize == 8
    with nogil:
        if wide:
            distinct = mark_each(<const int64_t*>given, count, limit, marks, out)
        else:
            distinct = mark_each(<const int32_t*>given, count, limit, marks, out)
    return distinct
