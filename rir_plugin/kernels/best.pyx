"""The best items by dot product, without ever holding more than a tile of scores."""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from .heap cimport holds, replace_worst, sort_heap
from .primitives cimport AHEAD, PANEL, Scratch, dot, multiply_packed, padded, prefetch_vector, real


cdef extern from "simd/best.h" nogil:
    const Py_ssize_t VECTOR_BYTES
    bint any_reaches[T](const T* scores, const T* thresholds, Py_ssize_t size)
    void multiply_one_vector[T](
        const T* rows, Py_ssize_t count, Py_ssize_t depth, const T* packed, T* out)

cdef enum:
    ITEM_BATCH = 48


cdef inline real* lane_of(real* packed, Py_ssize_t column, Py_ssize_t depth) noexcept nogil:
    """A packed query's first number. Its others lie PANEL apart."""
    return packed + column // PANEL * depth * PANEL + column % PANEL


cdef Py_ssize_t retire(
    real* packed, real* thresholds, int32_t* owners, const double* lengths, Py_ssize_t count,
    Py_ssize_t depth, double reach,
) noexcept nogil:
    """Drops the queries that no item of length `reach` can serve, and returns how many are left."""
    cdef Py_ssize_t column, k
    cdef real* hole
    cdef real* last
    for column in range(count - 1, -1, -1):
        if thresholds[column] > lengths[owners[column]] * reach:
            count -= 1
            hole, last = lane_of(packed, column, depth), lane_of(packed, count, depth)
            for k in range(depth):
                hole[k * PANEL] = last[k * PANEL]
            thresholds[column], owners[column] = thresholds[count], owners[count]
            thresholds[count] = NAN  # which no score reaches
    return count


def search(
    const real[:, ::1] queries, const real[:, ::1] items, visit, excluded, int32_t[:, ::1] ids,
    real[:, ::1] scores,
):
    """Finds each query's best items; the lower id wins a tie.

    Args:
        queries: In, real [queries, factors].
        items: In, real [items, factors].
        visit: In, Visit.
        excluded: In, RowBlock of each query's increasing ids to leave out; or None.
        ids: Out, int32 [queries, wanted], best first; -1 where the items ran out.
        scores: Out, real [queries, wanted]; minus infinity there.
    """
    cdef const int32_t[::1] candidates = visit.candidates
    cdef const double[::1] reaches = visit.reaches
    cdef const double[::1] lengths = visit.query_lengths
    cdef const int64_t[::1] indptr = None if excluded is None else excluded.indptr
    cdef const int32_t[::1] indices = None if excluded is None else excluded.indices
    cdef Py_ssize_t count = queries.shape[0], depth = queries.shape[1], wanted = ids.shape[1]
    cdef Py_ssize_t columns = padded(count), first = 0, size, q, k, i, lane, column
    cdef Py_ssize_t total = items.shape[0] if candidates is None else candidates.shape[0]
    cdef Scratch scratch
    cdef real* packed = <real*>scratch.take(columns * depth, sizeof(real))
    cdef real* tile = <real*>scratch.take(columns * ITEM_BATCH, sizeof(real))
    cdef real* gathered = <real*>scratch.take(depth * ITEM_BATCH, sizeof(real))
    cdef real* thresholds = <real*>scratch.take(columns, sizeof(real))
    cdef int32_t* owners = <int32_t*>scratch.take(count, sizeof(int32_t))  # each column's query
    cdef const real* batch
    cdef const real* dots
    cdef int32_t item
    with nogil:
        for column in range(columns):
            thresholds[column] = -INFINITY if column < count else NAN
        for q in range(count):
            owners[q] = q
            for k in range(depth):
                lane_of(packed, q, depth)[k * PANEL] = queries[q, k]
            for k in range(wanted):
                ids[q, k], scores[q, k] = -1, -INFINITY

        while first < total and count:
            size = min(<Py_ssize_t>ITEM_BATCH, total - first)
            if candidates is None:
                batch = &items[first, 0]
            else:
                batch = gathered
                for i in range(first, first + size):
                    if i + AHEAD < total:
                        prefetch_vector(&items[candidates[i + AHEAD], 0], depth)
                    memcpy(gathered + (i - first) * depth, &items[candidates[i], 0],
                           depth * sizeof(real))
            if count * <Py_ssize_t>sizeof(real) <= VECTOR_BYTES:
                multiply_one_vector(batch, size, depth, packed, tile)
            else:
                multiply_packed(batch, size, depth, packed, columns, tile)

            for i in range(size):
                dots = tile + i * columns
                if not any_reaches(dots, thresholds, columns):
                    continue
                item = first + i if candidates is None else candidates[first + i]
                for lane in range(columns // PANEL):
                    if not any_reaches(dots + lane * PANEL, thresholds + lane * PANEL, PANEL):
                        continue
                    for column in range(lane * PANEL, (lane + 1) * PANEL):
                        if not dots[column] >= thresholds[column]:
                            continue
                        q = owners[column]
                        if dots[column] == scores[q, 0] and item > ids[q, 0]:
                            continue
                        if indptr is not None and holds(
                            &indices[indptr[q]], indptr[q + 1] - indptr[q], item
                        ):
                            continue
                        replace_worst(&scores[q, 0], &ids[q, 0], wanted, dots[column], item)
                        thresholds[column] = scores[q, 0]
            first += size
            if reaches is not None and first < total and first % (4 * ITEM_BATCH) == 0:
                count = retire(
                    packed, thresholds, owners, &lengths[0], count, depth, reaches[first])
                columns = padded(count)

        for q in range(queries.shape[0]):
            sort_heap(&scores[q, 0], &ids[q, 0], wanted)


def score_listed(
    const real[:, ::1] queries, const real[:, ::1] items, const int32_t[:, ::1] ids,
    real[:, ::1] scores,
):
    """Scores each query against a list of its own.

    Args:
        queries: In, real [queries, factors].
        items: In, real [items, factors].
        ids: In, int32 [queries, listed]; -1 for none.
        scores: Out, real [queries, listed]; minus infinity for none.
    """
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
