"""The best items for one query at a time. Cheap bounds rule out most, and the rest are scored."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t

from .arguments cimport start_of
from .heap cimport holds, replace_worst, sort_heap
from .primitives cimport Scratch, add_scaled, dot, padded, prefetch_vector, real, set_zero


cdef extern from "simd/sketch.h" nogil:
    const Py_ssize_t SKETCH_BLOCK, GROUP_BYTES, RESCORED

    cdef struct SketchedQuery:
        double length

    Py_ssize_t sketch_groups(Py_ssize_t depth)
    void set_direction[T](const T* vector, const T* centre, Py_ssize_t depth, T* out)
    float sketch_item[T](const T* vector, Py_ssize_t depth, uint8_t* cells, float* scale)
    SketchedQuery sketch_query[T](const T* query, Py_ssize_t depth, int8_t* levels)
    Py_ssize_t sketch_survivors(
        const uint8_t* cells, const float* scales, float missed, Py_ssize_t groups,
        const int8_t* levels, SketchedQuery query, float threshold, int32_t* places)
    double cosine_error(Py_ssize_t depth)
    double cone_bound(double along, double opening, Py_ssize_t depth)
    void rescore_rows[T](
        const T* vectors, const T* centre, Py_ssize_t depth, const int32_t* ids, const T* query,
        double query_length, double threshold, T* work, double* scores)


cdef extern from "simd/scaled.h" nogil:
    const Py_ssize_t SCALED_BLOCK

    cdef struct ScaledQuery:
        double size

    ScaledQuery scale_query(const float* query, Py_ssize_t bits, double* sums, uint8_t* tables)
    float scaled_score(const uint8_t* code, Py_ssize_t size, float scale, const double* sums)
    Py_ssize_t scaled_survivors(
        const uint8_t* tiles, Py_ssize_t size, double least, double most, const uint8_t* tables,
        ScaledQuery query, double threshold, int32_t* places)

cdef enum:
    WAITING = 24  # candidates, so that their rows have arrived when they are scored

cdef struct Query:
    const void* vector
    double length  # times an item's reach, it bounds the score
    SketchedQuery sketched
    ScaledQuery scaled
    uint8_t* tables
    void* work
    float* alongs  # its cosine with each block's axis; or NULL
    Py_ssize_t first_block
    # What it may return.
    const uint8_t* bitmap
    bint marked_are_wanted
    const int32_t* excluded
    Py_ssize_t excluded_count
    # The best so far.
    int32_t* ids
    double* scores
    Py_ssize_t wanted
    int32_t waiting[WAITING]
    Py_ssize_t waiting_count


cdef class Finder:
    """A subclass has the items in some form, with a bound on their scores and an exact score."""

    cdef object arrays  # which the pointers point into
    cdef const int32_t* order
    cdef const double* reaches
    cdef Py_ssize_t count, block, blocks, depth, number_size, work_size
    cdef const char* rows
    cdef Py_ssize_t row_size

    cdef void prepare(self, Query* query) noexcept nogil:
        pass

    cdef Py_ssize_t survivors(self, Query* query, Py_ssize_t block, int32_t* places) noexcept nogil:
        return 0

    cdef void score(self, Query* query, const int32_t* ids, double* scores) noexcept nogil:
        pass

    cdef int follow(self, route) except -1:
        self.order = <const int32_t*>start_of(route.ids)
        self.reaches = <const double*>start_of(route.reaches)
        self.count, self.blocks = len(route.ids), len(route.reaches)
        return 0

    def search(self, queries, indptr, excluded, bitmap, ids, scores):
        """Finds each query's best items; the lower id wins a tie. Returns whether all lists filled.

        Args:
            queries: In, real [queries, factors] or, for one, [factors].
            indptr: In, int64 [queries + 1], into `excluded`; None for one query.
            excluded: In, int32 [any]: each query's increasing ids to leave out; or None.
            bitmap: In, Bitmap; or None.
            ids: Out, int32 [queries, wanted] or [wanted], best first; -1 where the items ran out.
            scores: Out, real, of the same shape; minus infinity there.
        """
        cdef const char* vectors = <const char*>start_of(queries)
        cdef const int64_t* offsets = <const int64_t*>start_of(indptr)
        cdef const int32_t* skipped = <const int32_t*>start_of(excluded)
        cdef const int32_t* listed = NULL
        cdef int32_t* all_ids = <int32_t*>start_of(ids)
        cdef void* all_scores = start_of(scores)
        cdef Py_ssize_t wanted = ids.shape[ids.ndim - 1], q, k, listed_count = 0
        cdef Py_ssize_t count = ids.size // wanted
        cdef Scratch scratch
        cdef Query query
        cdef bint filled = True
        query.wanted = wanted
        query.bitmap = NULL
        query.excluded, query.excluded_count = skipped, len(excluded) if skipped else 0
        if bitmap is not None:
            bits, query.marked_are_wanted, few = bitmap
            query.bitmap = <const uint8_t*>start_of(bits)
            if few is not None:
                listed, listed_count = <const int32_t*>start_of(few), len(few)
        query.scores = <double*>scratch.take(wanted + self.work_size + padded(self.depth), 8)
        query.work = query.scores + wanted
        query.tables = <uint8_t*>(query.scores + wanted + self.work_size)
        with nogil:
            for q in range(count):
                query.vector = vectors + q * self.depth * self.number_size
                query.ids, query.waiting_count, query.first_block = all_ids + q * wanted, 0, 0
                if offsets:
                    query.excluded = skipped + offsets[q]
                    query.excluded_count = offsets[q + 1] - offsets[q]
                for k in range(wanted):
                    query.ids[k], query.scores[k] = -1, -INFINITY
                self.prepare(&query)
                if listed:
                    for k in range(listed_count):
                        self.offer(&query, listed[k])
                else:
                    self.scan(&query)
                while query.waiting_count:
                    self.settle(&query)
                sort_heap(query.scores, query.ids, wanted)
                filled &= query.ids[wanted - 1] >= 0
                for k in range(wanted):
                    if self.number_size == 4:
                        (<float*>all_scores)[q * wanted + k] = query.scores[k]
                    else:
                        (<double*>all_scores)[q * wanted + k] = query.scores[k]
        return filled

    cdef inline void scan(self, Query* query) noexcept nogil:
        cdef int32_t places[256]
        cdef Py_ssize_t step, block, first, k
        cdef int32_t item
        for step in range(self.blocks):
            block = step + query.first_block
            block -= self.blocks * (block >= self.blocks)
            if query.scores[0] > query.length * self.reaches[block] + 1e-37:
                return
            first = block * self.block
            for k in range(self.survivors(query, block, places)):
                if first + places[k] >= self.count:
                    break
                item = self.order[first + places[k]]
                if query.bitmap and query.bitmap[item >> 3] >> (item & 7) & 1 != (
                    query.marked_are_wanted
                ):
                    continue
                self.offer(query, item)
            while step < 4 and query.waiting_count:  # a first threshold matters most
                self.settle(query)

    cdef inline void offer(self, Query* query, int32_t item) noexcept nogil:
        prefetch_vector(self.rows + item * self.row_size, self.row_size)
        query.waiting[query.waiting_count] = item
        query.waiting_count += 1
        if query.waiting_count == WAITING:
            self.settle(query)

    cdef inline void settle(self, Query* query) noexcept nogil:
        """Scores those that have waited longest."""
        cdef double scores[WAITING]
        cdef Py_ssize_t k, count = min(query.waiting_count, RESCORED)
        cdef int32_t item
        for k in range(count, RESCORED):
            query.waiting[k] = query.waiting[0]
        self.score(query, query.waiting, scores)
        for k in range(count):
            item = query.waiting[k]
            if scores[k] > query.scores[0] or scores[k] == query.scores[0] and item < query.ids[0]:
                if not holds(query.excluded, query.excluded_count, item):
                    replace_worst(query.scores, query.ids, query.wanted, scores[k], item)
        query.waiting_count -= count
        for k in range(query.waiting_count):
            query.waiting[k] = query.waiting[k + count]


cdef class FloatFinder(Finder):
    """By dot product or, with a centre, by the cosine about it.

    Args:
        vectors: In, real [items, factors].
        centre: In, real [factors]; or None.
        route: In, Route, in blocks of 64.
        sketch: In, Sketch of the items on the route, from `fill_sketch`.
        cones: In, Cones of the same blocks, with a centre; else None.
    """

    cdef const void* centre
    cdef const uint8_t* cells
    cdef const float* scales
    cdef const float* missed
    cdef const float* axes
    cdef const float* openings

    def __init__(self, vectors, centre, route, sketch, cones):
        self.arrays = vectors, centre, route, sketch, cones
        self.axes = <const float*>start_of(cones and cones.axes)
        self.openings = <const float*>start_of(cones and cones.openings)
        self.follow(route)
        self.block, self.depth, self.number_size = SKETCH_BLOCK, vectors.shape[1], vectors.itemsize
        self.rows, self.row_size = <const char*>start_of(vectors), self.depth * self.number_size
        self.centre = start_of(centre)
        self.work_size = (RESCORED + 2) * padded(self.depth) + self.blocks if self.centre else 0
        self.cells = <const uint8_t*>start_of(sketch.cells)
        self.scales = <const float*>start_of(sketch.scales)
        self.missed = <const float*>start_of(sketch.missed)

    cdef void prepare(self, Query* query) noexcept nogil:
        if self.number_size == 4:
            prepare_floats(query, <const float*>self.centre, self.depth)
        else:
            prepare_floats(query, <const double*>self.centre, self.depth)
        query.alongs = NULL
        if self.axes and fabs(query.length - 1) < cosine_error(self.depth):
            self.face_cones(query)

    cdef inline void face_cones(self, Query* query) noexcept nogil:
        """The scan starts at the nearest, so that the first threshold is nearly the last."""
        cdef Py_ssize_t k, width = padded(self.depth)
        cdef float* direction = <float*>(<double*>query.work + (RESCORED + 1) * width)
        for k in range(self.depth):
            direction[k] = ((<const float*>query.vector)[k] if self.number_size == 4
                            else (<const double*>query.vector)[k])
        query.alongs = direction + width
        for k in range(self.blocks):
            query.alongs[k] = dot(direction, self.axes + k * width, width)
            if query.alongs[k] > query.alongs[query.first_block]:
                query.first_block = k

    cdef Py_ssize_t survivors(self, Query* query, Py_ssize_t block, int32_t* places) noexcept nogil:
        cdef Py_ssize_t groups = sketch_groups(self.depth)
        if query.alongs and query.scores[0] > cone_bound(
            query.alongs[block], self.openings[block], self.depth
        ):
            return 0
        return sketch_survivors(
            self.cells + block * groups * GROUP_BYTES, self.scales + block * SKETCH_BLOCK,
            self.missed[block], groups, <int8_t*>query.tables, query.sketched, query.scores[0],
            places)

    cdef void score(self, Query* query, const int32_t* ids, double* scores) noexcept nogil:
        if self.number_size == 4:
            rescore_rows(<const float*>self.rows, <const float*>self.centre, self.depth, ids,
                         <const float*>query.vector, query.length, query.scores[0],
                         <float*>query.work, scores)
        else:
            rescore_rows(<const double*>self.rows, <const double*>self.centre, self.depth, ids,
                         <const double*>query.vector, query.length, query.scores[0],
                         <double*>query.work, scores)


cdef inline void prepare_floats(Query* query, const real* centre, Py_ssize_t depth) noexcept nogil:
    cdef real* direction = <real*>query.work + RESCORED * padded(depth)
    if centre:
        set_direction(<const real*>query.vector, centre, depth, direction)
        query.vector = direction
    query.sketched = sketch_query(<const real*>query.vector, depth, <int8_t*>query.tables)
    query.length = query.sketched.length


cdef class ScaledFinder(Finder):
    """By a scale times the dot product of a float32 query with a code's signs.

    Args:
        codes: In, uint8 [items, bytes].
        scales: In, float32 [items], none below 0.
        bits: In.
        route: In, Route, in blocks of 256, by falling scale.
        tiles: In, uint8 [tiles, bytes, 64]: the codes on the route, padded to whole blocks.
    """

    cdef const float* scales
    cdef const uint8_t* tiles

    def __init__(self, codes, scales, bits, route, tiles):
        self.arrays = codes, scales, route, tiles
        self.follow(route)
        self.block, self.depth, self.number_size = SCALED_BLOCK, bits, 4
        self.rows, self.row_size = <const char*>start_of(codes), codes.shape[1]
        self.work_size = 32 * self.row_size
        self.scales, self.tiles = <const float*>start_of(scales), <const uint8_t*>start_of(tiles)

    cdef void prepare(self, Query* query) noexcept nogil:
        query.scaled = scale_query(
            <const float*>query.vector, self.depth, <double*>query.work, query.tables)
        query.length = query.scaled.size

    cdef Py_ssize_t survivors(self, Query* query, Py_ssize_t block, int32_t* places) noexcept nogil:
        cdef double least = self.reaches[block + 1] if block + 1 < self.blocks else 0
        return scaled_survivors(
            self.tiles + block * SCALED_BLOCK * self.row_size, self.row_size, least,
            self.reaches[block], query.tables, query.scaled, query.scores[0], places)

    cdef void score(self, Query* query, const int32_t* ids, double* scores) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(RESCORED):
            scores[k] = scaled_score(
                <const uint8_t*>self.rows + ids[k] * self.row_size, self.row_size,
                self.scales[ids[k]], <double*>query.work)


def fill_sketch(const real[:, ::1] vectors, const real[::1] centre, const int32_t[::1] ids, sketch):
    """Sketches some vectors.

    Args:
        vectors: In, real [items, factors].
        centre: In, real [factors], to sketch their directions from it; or None.
        ids: In, int32 [sketched].
        sketch: Out, Sketch with a place for each id; zeros at first.
    """
    cdef uint8_t[:, :, ::1] cells = sketch.cells
    cdef float[:, ::1] scales = sketch.scales
    cdef float[::1] missed = sketch.missed
    cdef Py_ssize_t at, block, place, depth = vectors.shape[1]
    cdef Scratch scratch
    cdef real* direction = <real*>scratch.take(padded(depth), sizeof(real))
    cdef const real* vector
    with nogil:
        for at in range(ids.shape[0]):
            if at + 8 < ids.shape[0]:
                prefetch_vector(&vectors[ids[at + 8], 0], depth)
            vector, block, place = &vectors[ids[at], 0], at // SKETCH_BLOCK, at % SKETCH_BLOCK
            if centre is not None:
                set_direction(vector, &centre[0], depth, direction)
                vector = direction
            missed[block] = max(missed[block], sketch_item(
                vector, depth, &cells[block, 0, 4 * place], &scales[block, place]))


def fill_cones(const real[:, ::1] vectors, const real[::1] centre, const int32_t[::1] ids, cones):
    """Puts a cone around the directions of each block of ids.

    Args:
        vectors: In, real [items, factors].
        centre: In, real [factors].
        ids: In, int32 [listed].
        cones: Out, Cones with a place for each block.
    """
    cdef float[:, ::1] axes = cones.axes
    cdef float[::1] openings = cones.openings
    cdef Py_ssize_t block, at, k, count, depth = vectors.shape[1], width = axes.shape[1]
    cdef Scratch scratch
    cdef real* directions = <real*>scratch.take((SKETCH_BLOCK + 3) * width, sizeof(real))
    cdef real* total = directions + SKETCH_BLOCK * width
    cdef real* axis = total + width
    cdef const real* origin = axis + width
    cdef const real* row
    with nogil:
        for block in range(axes.shape[0]):
            count = min(SKETCH_BLOCK, ids.shape[0] - block * SKETCH_BLOCK)
            set_zero(total, width)
            for at in range(count):
                prefetch_vector(&vectors[ids[block * SKETCH_BLOCK + at], 0], depth)
            for at in range(count):
                row = &vectors[ids[block * SKETCH_BLOCK + at], 0]
                set_direction(row, &centre[0], depth, directions + at * width)
                add_scaled(1, directions + at * width, total, width, total)
            set_direction(total, origin, depth, axis)
            openings[block] = 1 if is_unit(axis, depth) else -2
            for at in range(count):
                row = directions + at * width
                openings[block] = min(
                    openings[block], dot(row, axis, width) if is_unit(row, depth) else -2)
            for k in range(width):
                axes[block, k] = axis[k]


cdef inline bint is_unit(const real* vector, Py_ssize_t depth) noexcept nogil:
    return fabs(dot(vector, vector, padded(depth)) - 1) < cosine_error(depth)


def fill_directions(const real[:, ::1] vectors, const real[::1] centre, real[:, ::1] directions):
    """Scales each vector's difference from the centre to length 1, unless that is 0.

    Args:
        vectors: In, real [rows, factors].
        centre: In, real [factors].
        directions: Out, real [rows, factors].
    """
    cdef Py_ssize_t row, k, depth = vectors.shape[1]
    cdef Scratch scratch
    cdef real* direction = <real*>scratch.take(padded(depth), sizeof(real))
    with nogil:
        for row in range(vectors.shape[0]):
            set_direction(&vectors[row, 0], &centre[0], depth, direction)
            for k in range(depth):
                directions[row, k] = direction[k]
