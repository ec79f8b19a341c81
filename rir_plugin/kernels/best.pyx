"""The best items by dot product, without ever holding more than a tile of scores."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from .primitives cimport AHEAD, PANEL, Scratch, dot, multiply_packed, padded, prefetch_vector, real


cdef extern from "simd/best.h" nogil:
    const Py_ssize_t VECTOR_BYTES
    bint any_above[T](const T* scores, const T* thresholds, Py_ssize_t size)
    void multiply_one_vector[T](
        const T* rows, Py_ssize_t count, Py_ssize_t depth, const T* packed, T* out)

cdef enum:
    ITEM_BATCH = 48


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


cdef void sort_heap(real* scores, int32_t* ids, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t last
    cdef real score
    cdef int32_t item
    for last in range(size - 1, 0, -1):
        score, item = scores[last], ids[last]
        scores[last], ids[last] = scores[0], ids[0]
        replace_worst(scores, ids, last, score, item)


def search(
    const real[:, ::1] queries,
    const real[:, ::1] items,
    const int32_t[::1] candidates,  # increasing ids, or None for all items
    const int64_t[::1] indptr,  # or None: each query's increasing ids to leave out
    const int32_t[::1] indices,
    int32_t[:, ::1] ids,  # out, best first; -1 where the items ran out
    real[:, ::1] scores,  # out; minus infinity there
):
    cdef Py_ssize_t count = queries.shape[0], depth = queries.shape[1], wanted = ids.shape[1]
    cdef Py_ssize_t columns = padded(count), first = 0, size, q, k, i, lane
    cdef Py_ssize_t total = items.shape[0] if candidates is None else candidates.shape[0]
    cdef Scratch scratch
    cdef real* packed = <real*>scratch.take(columns * depth, sizeof(real))
    cdef real* tile = <real*>scratch.take(columns * ITEM_BATCH, sizeof(real))
    cdef real* gathered = <real*>scratch.take(depth * ITEM_BATCH, sizeof(real))
    cdef real* thresholds = <real*>scratch.take(columns, sizeof(real))
    cdef int64_t* cursors = <int64_t*>scratch.take(count, sizeof(int64_t))
    cdef const real* batch
    cdef const real* found
    cdef int32_t item
    with nogil:
        for q in range(columns):
            thresholds[q] = -INFINITY if q < count else INFINITY
        for q in range(count):
            for k in range(depth):
                packed[(q // PANEL * depth + k) * PANEL + q % PANEL] = queries[q, k]
            for k in range(wanted):
                ids[q, k], scores[q, k] = -1, -INFINITY
            if indptr is not None:
                cursors[q] = indptr[q]

        while first < total:
            size = min(<Py_ssize_t>ITEM_BATCH, total - first)
            if candidates is None:
                batch = &items[first, 0]
            else:
                batch = gathered
                for i in range(size):
                    memcpy(gathered + i * depth, &items[candidates[first + i], 0],
                           depth * sizeof(real))
            if count * <Py_ssize_t>sizeof(real) <= VECTOR_BYTES:
                multiply_one_vector(batch, size, depth, packed, tile)
            else:
                multiply_packed(batch, size, depth, packed, columns, tile)

            for i in range(size):
                found = tile + i * columns
                if not any_above(found, thresholds, columns):
                    continue
                item = first + i if candidates is None else candidates[first + i]
                for lane in range(columns // PANEL):
                    if not any_above(found + lane * PANEL, thresholds + lane * PANEL, PANEL):
                        continue
                    for q in range(lane * PANEL, (lane + 1) * PANEL):
                        if not found[q] > thresholds[q]:
                            continue
                        if indptr is not None:
                            while cursors[q] < indptr[q + 1] and indices[cursors[q]] < item:
                                cursors[q] += 1
                            if cursors[q] < indptr[q + 1] and indices[cursors[q]] == item:
                                continue
                        replace_worst(&scores[q, 0], &ids[q, 0], wanted, found[q], item)
                        thresholds[q] = scores[q, 0]
            first += size

        for q in range(count):
            sort_heap(&scores[q, 0], &ids[q, 0], wanted)


def score_listed(
    const real[:, ::1] queries,
    const real[:, ::1] items,
    const int32_t[:, ::1] ids,  # for each query; -1 for none
    real[:, ::1] scores,  # out; minus infinity for none
):
    cdef Py_ssize_t q, i, k, depth = items.shape[1], whole = depth // PANEL * PANEL
    cdef const real* item
    cdef real score
    with nogil:
        for q in range(ids.shape[0]):
            for i in range(ids.shape[1]):
                if i + AHEAD < ids.shape[1] and ids[q, i + AHEAD] >= 0:
                    prefetch_vector(&items[ids[q, i + AHEAD], 0], depth)
                score = -INFINITY
                if ids[q, i] >= 0:
                    item = &items[ids[q, i], 0]
                    score = dot(&queries[q, 0], item, whole)
                    for k in range(whole, depth):
                        score += queries[q, k] * item[k]
                scores[q, i] = score
