"""Counts the items that share orders."""

from libc.stdint cimport int32_t, int64_t, uint16_t

from .primitives cimport Scratch


cdef extern from "simd/selection.h" nogil:
    int32_t key_of(float value)
    Py_ssize_t choose_best(
        const int32_t* keys, const int32_t* ids, Py_ssize_t size, Py_ssize_t kept, int32_t* chosen)

cdef enum:
    WEIGHTS = 4  # of an order; the last is padding, so that a line is one vector's addition


def best_companions(holders, lines, const float[:, ::1] weights, const float[:, ::1] totals,
                    const float[::1] scales, Py_ssize_t first, Py_ssize_t kept,
                    int64_t[::1] counts, int32_t[::1] ids, uint16_t[:, ::1] shares):
    """Keeps, for some items, the others that most share their orders. The lower id wins a tie.

    A pair's sums are those of the weights of its orders. Pairs rank by the sum of their second
    and third, times the other item's scale.

    Args:
        holders: In, RowBlock: the orders of each of these items.
        lines: In, RowBlock: the distinct items of every order.
        weights: In, float32 [orders, 4]; the first is above 0.
        totals: In, float32 [items, 3]: each item's sums.
        scales: In, float32 [items].
        first: In: the first of these items.
        kept: In: the most for each item.
        counts: Out, int64 [these items]: how many each has.
        ids: Out, int32 [enough]: the other items, row after row.
        shares: Out, uint16 [enough, 3]: a pair's sums over its row's totals, as shares of 65535.

    Returns:
        The number of entries.
    """
    cdef const int64_t[::1] starts = holders.indptr, indptr = lines.indptr
    cdef const int32_t[::1] orders = holders.indices, items = lines.indices
    cdef Py_ssize_t columns = scales.shape[0], row, e, k, w, size, filled = 0, wanted
    cdef Scratch scratch
    cdef float* sums = <float*>scratch.take(columns * WEIGHTS, 4)
    cdef int32_t* touched = <int32_t*>scratch.take(columns + 1, 4)
    cdef int32_t* keys = <int32_t*>scratch.take(columns, 4)
    cdef int32_t* chosen = <int32_t*>scratch.take(columns, 4)
    cdef float[WEIGHTS] weight
    cdef float* of_pair
    cdef int32_t item, itself
    cdef float score
    with nogil:
        for row in range(counts.shape[0]):
            size, itself = 0, first + row
            for e in range(starts[row], starts[row + 1]):
                for w in range(WEIGHTS):
                    weight[w] = weights[orders[e], w]
                for k in range(indptr[orders[e]], indptr[orders[e] + 1]):
                    item = touched[size] = items[k]
                    of_pair = sums + WEIGHTS * item
                    size += of_pair[0] == 0
                    for w in range(WEIGHTS):
                        of_pair[w] += weight[w]
            wanted = counts[row] = min(kept, max(size - 1, 0))
            for k in range(size):
                of_pair = sums + WEIGHTS * touched[k]
                keys[k] = -1 if touched[k] == itself else key_of(
                    (of_pair[1] + of_pair[2]) * scales[touched[k]])
            for k in range(choose_best(keys, touched, size, wanted, chosen) if wanted else 0):
                item = ids[filled + k] = touched[chosen[k]]
                for w in range(3):
                    score = sums[WEIGHTS * item + w] / totals[itself, w]
                    shares[filled + k, w] = <uint16_t>(65535 * min(score, 1) + 0.5)
            filled += wanted
            for k in range(size):
                for w in range(WEIGHTS):
                    sums[WEIGHTS * touched[k] + w] = 0
    return filled
