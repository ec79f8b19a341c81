# The best results so far, and the test for ids to leave out.

from libc.stdint cimport int32_t

from .primitives cimport real


cdef inline void replace_worst(
    real* scores, int32_t* ids, Py_ssize_t size, real score, int32_t item
) noexcept nogil:
    """On a heap with the worst on top: the lowest score and, among equals, the highest id."""
    cdef Py_ssize_t at = 0, child = 1
    while child < size:
        if child + 1 < size:
            child += (scores[child + 1] < scores[child]) | (
                (scores[child + 1] == scores[child]) & (ids[child + 1] > ids[child]))
        if score < scores[child] or score == scores[child] and item > ids[child]:
            break
        scores[at], ids[at] = scores[child], ids[child]
        at, child = child, 2 * child + 1
    scores[at], ids[at] = score, item


cdef inline void sort_heap(real* scores, int32_t* ids, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t last
    cdef real score
    cdef int32_t item
    for last in range(size - 1, 0, -1):
        score, item = scores[last], ids[last]
        scores[last], ids[last] = scores[0], ids[0]
        replace_worst(scores, ids, last, score, item)


cdef inline bint holds(const int32_t* increasing, Py_ssize_t count, int32_t item) noexcept nogil:
    cdef Py_ssize_t low = 0, half
    while count > 1:
        half = count // 2
        low += half * (increasing[low + half] <= item)
        count -= half
    return count and increasing[low] == item
