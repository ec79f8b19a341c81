"""The nearest codes by Hamming distance. Distances are small, so counting replaces a heap."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.algorithm cimport binary_search

from .primitives cimport Scratch


cdef extern from "simd/hamming.h" nogil:
    const Py_ssize_t STRIDE

    cdef struct Hit:
        int32_t place
        int32_t distance

    void fill_tables(const uint8_t* query, Py_ssize_t size, uint8_t* tables)
    void split_nibbles(const uint8_t* tiles, Py_ssize_t count, Py_ssize_t size, uint8_t* nibbles)
    Py_ssize_t scan(
        const uint8_t* codes, bint split, Py_ssize_t count, Py_ssize_t size, const uint8_t* tables,
        int limit, Hit* hits)

cdef enum:
    BLOCK_BYTES = 16384  # of split codes, which every query reads from the first cache

cdef struct Nearest:
    Hit* kept  # in order of place; room for twice the number wanted
    int32_t* counts  # for each distance below the limit
    Py_ssize_t size
    Py_ssize_t below  # how many of the kept are nearer than the limit
    int limit  # a code must be nearer than this to matter


cdef void drop_beaten(Nearest* nearest, Py_ssize_t wanted) noexcept nogil:
    cdef Py_ssize_t i, size = 0, ties = wanted - nearest.below
    cdef Hit hit
    for i in range(nearest.size):
        hit = nearest.kept[i]
        ties -= hit.distance == nearest.limit
        nearest.kept[size] = hit
        size += (hit.distance < nearest.limit) | ((hit.distance == nearest.limit) & (ties >= 0))
    nearest.size = size


cdef inline void keep(Nearest* nearest, Hit hit, Py_ssize_t wanted) noexcept nogil:
    if nearest.size == 2 * wanted:
        drop_beaten(nearest, wanted)
    nearest.kept[nearest.size] = hit
    nearest.size += 1
    nearest.counts[hit.distance] += 1
    nearest.below += 1
    while nearest.below >= wanted:
        nearest.limit -= 1
        nearest.below -= nearest.counts[nearest.limit]


cdef void write_sorted(
    Nearest* nearest, Py_ssize_t wanted, int32_t* places, int32_t* distances
) noexcept nogil:
    cdef Py_ssize_t i, first = 0
    cdef Hit hit
    drop_beaten(nearest, wanted)
    for i in range(nearest.limit + 1):
        nearest.counts[i], first = first, first + nearest.counts[i]
    for i in range(nearest.size):
        hit = nearest.kept[i]
        places[nearest.counts[hit.distance]] = hit.place
        distances[nearest.counts[hit.distance]] = hit.distance
        nearest.counts[hit.distance] += 1


def search(
    const uint8_t[:, ::1] queries, scanned, const uint8_t[::1] allowed, excluded,
    int32_t[:, ::1] places, int32_t[:, ::1] distances,
):
    """Finds each query's nearest codes; the earlier place wins a tie.

    Args:
        queries: In, uint8 [queries, bytes].
        scanned: In, Tiles.
        allowed: In, uint8 [codes]: by id, 0 for those to leave out; or None.
        excluded: In, RowBlock of each query's increasing ids to leave out; or None.
        places: Out, int32 [queries, wanted], nearest first; untouched where the codes ran out.
        distances: Out, int32 [queries, wanted], likewise.
    """
    cdef const uint8_t[:, :, ::1] tiles = scanned.codes
    cdef const int32_t[::1] labels = scanned.ids
    cdef Py_ssize_t first = scanned.first, stop = scanned.stop
    cdef const int64_t[::1] indptr = None if excluded is None else excluded.indptr
    cdef const int32_t[::1] indices = None if excluded is None else excluded.indices
    cdef Py_ssize_t count = queries.shape[0], size = queries.shape[1], wanted = places.shape[1]
    cdef Py_ssize_t block = max(BLOCK_BYTES // (2 * size * STRIDE), 1) * STRIDE, span, q, i, passed
    cdef Py_ssize_t levels = 8 * size + 2, most = STRIDE
    cdef Scratch scratch
    cdef uint8_t* tables = <uint8_t*>scratch.take(count * size, 32)
    cdef uint8_t* nibbles = <uint8_t*>scratch.take(block * size, 2)
    cdef Hit* hits = <Hit*>scratch.take(block + 1, sizeof(Hit))
    cdef Hit* kept = <Hit*>scratch.take(2 * wanted * count, sizeof(Hit))
    cdef int32_t* counts = <int32_t*>scratch.take(levels * count, sizeof(int32_t))
    cdef Nearest* states = <Nearest*>scratch.take(count, sizeof(Nearest))
    cdef const int32_t* skipped = NULL
    cdef const uint8_t* codes
    cdef bint split = count > 2
    cdef Nearest* nearest
    cdef Hit hit
    cdef int32_t label
    if indptr is not None and indices.shape[0]:
        skipped = &indices[0]
    with nogil:
        for q in range(count):
            fill_tables(&queries[q, 0], size, tables + 32 * size * q)
            states[q] = Nearest(kept + 2 * wanted * q, counts + levels * q, 0, 0, levels - 1)

        while first < stop:
            # The first blocks are short, since nearly every code is a hit until limits tighten.
            span = min(most, (stop - first + STRIDE - 1) // STRIDE * STRIDE)
            most = min(2 * most, block)
            codes = &tiles[first // 64, 0, 0]
            if split:
                split_nibbles(codes, span, size, nibbles)
                codes = nibbles
            for q in range(count):
                nearest = &states[q]
                if nearest.limit == 0:
                    continue
                passed = scan(codes, split, span, size, tables + 32 * size * q, nearest.limit, hits)
                for i in range(passed):
                    hit = hits[i]
                    if hit.distance >= nearest.limit or hit.place >= stop - first:
                        continue
                    hit.place += first
                    label = hit.place if labels is None else labels[hit.place]
                    if allowed is not None and not allowed[label]:
                        continue
                    if skipped and binary_search(
                        skipped + indptr[q], skipped + indptr[q + 1], label
                    ):
                        continue
                    keep(nearest, hit, wanted)
            first += span

        for q in range(count):
            write_sorted(&states[q], wanted, &places[q, 0], &distances[q, 0])
