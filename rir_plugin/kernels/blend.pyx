"""The hybrid's personal signals, and its best items. docs/method.md defines the signals."""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from .arguments cimport start_of
from .content cimport (
    Descriptions, WordProfile, add_shared_words, gather_words, read_words, shared_words,
)
from .heap cimport holds, replace_worst, sort_heap
from .primitives cimport Scratch, add_scaled, dot, padded, prefetch_vector, set_scaled, set_zero


cdef extern from "simd/blend.h" nogil:
    const Py_ssize_t SKETCH_BLOCK, GROUP_BYTES

    cdef struct SketchedQuery:
        pass

    void set_log1p(float scale, Py_ssize_t size, float* values)
    SketchedQuery sketch_for_directions(const float* query, Py_ssize_t depth, int8_t* levels)
    Py_ssize_t blend_survivors(
        const uint8_t* cells, const float* scales, float missed, const float* lengths,
        const float* added, Py_ssize_t groups, const int8_t* levels, const SketchedQuery* queries,
        float threshold, int32_t* places)

cdef enum:  # the first signals; the history's own follow
    TASTE, RECENT_TASTE, LASTING_TASTE, NEIGHBOURS, RECENT_NEIGHBOURS, SHARED

cdef struct UserQueries:
    const float* tastes
    const int64_t* indptr
    const int32_t* items
    const float* repeats

cdef struct Profile:  # of one user
    float* vectors  # for the first three signals, and two for their weighted sums
    int32_t* slots  # for each item, its place among the touched, from 1; or 0
    int32_t* touched
    float* sums  # of the neighbours
    float* recent_sums
    Py_ssize_t size


cdef class Blender:
    """Holds the items' side of the signals.

    Args:
        items: In, BlendItems.
        table: In, RowBlock of each item's neighbours, with float32 values.
        memory: In, Memory.
        descriptions: In, Descriptions; or None.
    """

    cdef object arrays  # which the pointers point into
    cdef const float* directions
    cdef const float* sources
    cdef const float* lengths
    cdef const float* covariance
    cdef const uint8_t* cells
    cdef const float* scales
    cdef const float* missed
    cdef const int64_t* table_indptr
    cdef const int32_t* table_items
    cdef const float* table_values
    cdef const float* recent
    cdef const float* lasting
    cdef Py_ssize_t count, width, groups, remembered, most_touched
    cdef float gain, typical_length
    cdef Descriptions described

    def __init__(self, items, table, memory, descriptions):
        self.arrays = items, table, memory, descriptions
        if descriptions is not None:
            by_item, by_word, mapped, self.typical_length = descriptions
            self.described = Descriptions(
                read_words(by_item), read_words(by_word), <const float*>start_of(mapped),
                len(mapped), len(by_word.indptr) - 1)
        self.sources = <const float*>start_of(items.sources)
        self.directions = <const float*>start_of(items.directions)
        self.lengths = <const float*>start_of(items.lengths)
        self.covariance = <const float*>start_of(items.covariance)
        self.cells = <const uint8_t*>start_of(items.sketch.cells)
        self.scales = <const float*>start_of(items.sketch.scales)
        self.missed = <const float*>start_of(items.sketch.missed)
        self.count, self.width = items.directions.shape
        self.groups = items.sketch.cells.shape[1]
        self.table_indptr = <const int64_t*>start_of(table.indptr)
        self.table_items = <const int32_t*>start_of(table.indices)
        self.table_values = <const float*>start_of(table.values)
        self.recent = <const float*>start_of(memory.recent)
        self.lasting = <const float*>start_of(memory.lasting)
        self.remembered, self.gain = len(memory.recent), memory.gain
        longest = (table.indptr[1:] - table.indptr[:self.count]).max()
        self.most_touched = padded(min(self.count, self.remembered * longest) + 2)

    cdef Profile new_profile(self, Scratch& scratch) except *:
        cdef Py_ssize_t most = self.most_touched
        cdef float* numbers = <float*>scratch.take(5 * self.width + 3 * most + self.count, 4)
        cdef float* sums = numbers + 5 * self.width
        cdef int32_t* touched = <int32_t*>(sums + 2 * most)
        return Profile(numbers, touched + most, touched, sums, sums + most, 1)

    cdef WordProfile new_word_profile(self, Scratch& scratch) except *:
        cdef float* weights = <float*>scratch.take(2 * self.described.words + 1, 4)
        return WordProfile(weights, <int32_t*>(weights + self.described.words), 0)

    cdef void describe_words(
        self, WordProfile* profile, UserQueries* queries, Py_ssize_t user
    ) noexcept nogil:
        gather_words(profile, &self.described, queries.items + queries.indptr[user],
                     min(queries.indptr[user + 1] - queries.indptr[user], self.remembered))

    cdef void add_content(
        self, Profile* profile, WordProfile* words, const float* weights, const float* gains,
        float* room, float* added,
    ) noexcept nogil:
        """`room` is for a vector, and then a number for each described item."""
        cdef Py_ssize_t width = self.width, k, item
        cdef float* shared = room + width
        set_scaled(weights[1] * self.typical_length, profile.vectors, width, room)
        for k in range(1, 3):
            add_scaled(weights[1 + k], profile.vectors + k * width, room, width, room)
        set_zero(shared, padded(self.described.items))
        add_shared_words(words, &self.described.by_word, shared)
        for item in range(self.described.items):
            if gains[item]:
                added[item] += gains[item] * (
                    weights[0] * shared[item]
                    + dot(room, self.described.mapped + item * width, width))

    cdef void describe(
        self, Profile* profile, UserQueries* queries, Py_ssize_t user, bint with_neighbours
    ) noexcept nogil:
        cdef Py_ssize_t width = self.width, k, place, e, size = 1
        cdef const int32_t* history = queries.items + queries.indptr[user]
        cdef Py_ssize_t count = min(queries.indptr[user + 1] - queries.indptr[user],
                                    self.remembered)
        cdef const float* taste = queries.tastes + user * width
        cdef float* vectors = profile.vectors
        cdef float* sums = profile.sums
        cdef float* recent_sums = profile.recent_sums
        cdef int32_t* slots = profile.slots
        cdef int32_t* touched = profile.touched
        cdef double variance = 0, recent_total = 0, lasting_total = 0
        cdef float recent, even
        cdef int32_t item, slot
        for k in range(1, profile.size):
            slots[touched[k]] = 0
        set_zero(sums, padded(profile.size))
        set_zero(recent_sums, padded(profile.size))
        for place in range(count):
            prefetch_vector(self.sources + history[place] * width, width)
            prefetch_vector(self.table_indptr + history[place], 1)
            recent_total += self.recent[place]
            lasting_total += self.lasting[place]
        for k in range(width):
            variance += taste[k] * dot(taste, self.covariance + k * width, width)
        set_scaled(1 / sqrt(variance) if variance > 1e-24 else 0, taste, width, vectors)
        set_zero(vectors + width, 2 * width)
        for place in range(count):
            if place + 1 < count:
                prefetch_vector(self.table_items + self.table_indptr[history[place + 1]], 64)
                prefetch_vector(self.table_values + self.table_indptr[history[place + 1]], 64)
            recent, even = self.recent[place] / recent_total, 1.0 / count
            add_scaled(recent, self.sources + history[place] * width, vectors + width, width,
                       vectors + width)
            add_scaled(self.lasting[place] / lasting_total,
                       self.sources + history[place] * width, vectors + 2 * width, width,
                       vectors + 2 * width)
            if not with_neighbours:
                continue
            for e in range(self.table_indptr[history[place]],
                           self.table_indptr[history[place] + 1]):
                item = self.table_items[e]
                slot = slots[item]
                touched[size] = item
                slots[item] = slot + size * (slot == 0)
                size += slot == 0
                slot = slots[item]
                sums[slot] += even * self.table_values[e]
                recent_sums[slot] += recent * self.table_values[e]
        profile.size = size
        set_log1p(self.gain, padded(size), sums)
        set_log1p(self.gain, padded(size), recent_sums)

    def signals(self, queries, const int32_t[:, ::1] ids, float[:, :, ::1] signals):
        """Works out the personal signals of some items for each query.

        Args:
            queries: In, UserQueries.
            ids: In, int32 [queries, listed]; -1 for none.
            signals: Out, float32 [queries, listed, personal signals or more]; zeros at first.
        """
        cdef UserQueries given = read_queries(queries)
        cdef const int32_t[::1] rows = queries.rows
        cdef Scratch scratch
        cdef Profile profile = self.new_profile(scratch)
        cdef int64_t* entries = <int64_t*>scratch.take(self.count, 8)  # of the history, from 1
        cdef Py_ssize_t q, i, k, e, each = queries.repeats.shape[1], width = self.width
        cdef int32_t item
        cdef float* out
        with nogil:
            for q in range(rows.shape[0]):
                self.describe(&profile, &given, rows[q], True)
                for e in range(given.indptr[rows[q]], given.indptr[rows[q] + 1]):
                    entries[given.items[e]] = e + 1
                for i in range(ids.shape[1]):
                    item, out = ids[q, i], &signals[q, i, 0]
                    if item < 0:
                        continue
                    for k in range(3):
                        out[k] = dot(profile.vectors + k * width, self.directions + item * width,
                                     width)
                    out[<int>TASTE] *= self.lengths[item]
                    out[<int>NEIGHBOURS] = profile.sums[profile.slots[item]]
                    out[<int>RECENT_NEIGHBOURS] = profile.recent_sums[profile.slots[item]]
                    if entries[item]:
                        memcpy(out + <int>SHARED, given.repeats + (entries[item] - 1) * each,
                               4 * each)
                for e in range(given.indptr[rows[q]], given.indptr[rows[q] + 1]):
                    entries[given.items[e]] = 0

    def content_signals(self, queries, const int32_t[:, ::1] ids, float[:, :, ::1] signals):
        """Works out the personal signals of some items' descriptions for each query.

        Args:
            queries: In, UserQueries.
            ids: In, int32 [queries, listed]; -1 for none.
            signals: Out, float32 [queries, listed, 4 or more]; zeros at first.
        """
        cdef UserQueries given = read_queries(queries)
        cdef const int32_t[::1] rows = queries.rows
        cdef Scratch scratch
        cdef Profile profile = self.new_profile(scratch)
        cdef WordProfile words = self.new_word_profile(scratch)
        cdef Py_ssize_t q, i, k, width = self.width
        cdef int32_t item
        with nogil:
            for q in range(rows.shape[0]):
                self.describe(&profile, &given, rows[q], False)
                self.describe_words(&words, &given, rows[q])
                for i in range(ids.shape[1]):
                    item = ids[q, i]
                    if not 0 <= item < self.described.items:
                        continue
                    signals[q, i, 0] = shared_words(&words, &self.described.by_item, item)
                    for k in range(3):
                        signals[q, i, 1 + k] = dot(
                            profile.vectors + k * width, self.described.mapped + item * width,
                            width)
                    signals[q, i, 1] *= self.typical_length

    def search(self, weights, biases, content, queries, indptr, excluded, bitmap, ids, scores):
        """Finds each query's best items; the lower id wins a tie. Returns whether all lists fill.

        Args:
            weights: In, float32 [personal signals or more].
            biases: In, float32 [items, padded to whole blocks]: the weighted item signals.
            content: In: float32 [4], the weights of `content_signals`, and float32 [described
                items], the factor on their sum; or None.
            queries: In, UserQueries.
            indptr: In, int64 [queries + 1], into `excluded`; None for one query.
            excluded: In, int32 [any]: each query's increasing ids to leave out; or None.
            bitmap: In, Bitmap; or None.
            ids: Out, int32 [queries, wanted] or [wanted], best first; -1 where the items ran out.
            scores: Out, float32, of the same shape; minus infinity there.
        """
        cdef UserQueries given = read_queries(queries)
        cdef const int32_t* rows = <const int32_t*>start_of(queries.rows)
        cdef const float* weight = <const float*>start_of(weights)
        cdef const float* bias = <const float*>start_of(biases)
        cdef const int64_t* offsets = <const int64_t*>start_of(indptr)
        cdef const int32_t* all_skipped = <const int32_t*>start_of(excluded)
        cdef const int32_t* skipped = all_skipped
        cdef const uint8_t* marked = <const uint8_t*>start_of(bitmap and bitmap.bits)
        cdef int32_t* best_ids = <int32_t*>start_of(ids)
        cdef float* best = <float*>start_of(scores)
        cdef bint marked_are_wanted = bitmap and bitmap.wanted, filled = True
        cdef Py_ssize_t wanted = ids.shape[ids.ndim - 1], count = ids.size // wanted
        cdef Py_ssize_t skipped_count = len(excluded) if skipped else 0, room = len(biases)
        cdef Py_ssize_t each = queries.repeats.shape[1], width = self.width
        cdef Py_ssize_t q, k, e, block, first, size
        cdef Scratch scratch
        cdef Profile profile = self.new_profile(scratch)
        cdef float* added = <float*>scratch.take(room + width, 4)
        cdef int8_t* levels = <int8_t*>(added + room)
        cdef float* taste = profile.vectors + 3 * width
        cdef float* likeness = taste + width
        cdef SketchedQuery sketched[2]
        cdef int32_t places[64]
        cdef int32_t item
        cdef float score
        cdef const float* content_weights = <const float*>start_of(content and content[0])
        cdef const float* gains = <const float*>start_of(content and content[1])
        cdef bint with_neighbours = weight[<int>NEIGHBOURS] or weight[<int>RECENT_NEIGHBOURS]
        cdef WordProfile words
        cdef float* content_room = NULL
        if gains:
            words = self.new_word_profile(scratch)
            content_room = <float*>scratch.take(width + padded(self.described.items), 4)
        with nogil:
            for q in range(count):
                if offsets:
                    skipped, skipped_count = all_skipped + offsets[q], offsets[q + 1] - offsets[q]
                self.describe(&profile, &given, rows[q], with_neighbours)
                set_scaled(weight[<int>TASTE], profile.vectors, width, taste)
                set_scaled(weight[<int>RECENT_TASTE], profile.vectors + width, width, likeness)
                add_scaled(weight[<int>LASTING_TASTE], profile.vectors + 2 * width, likeness, width,
                           likeness)
                set_zero(levels, 2 * width)
                for k in range(2):
                    sketched[k] = sketch_for_directions(
                        taste + k * width, 8 * self.groups, levels + 8 * self.groups * k)
                memcpy(added, bias, 4 * room)
                if gains:
                    self.describe_words(&words, &given, rows[q])
                    self.add_content(&profile, &words, content_weights, gains, content_room, added)
                for k in range(1, profile.size):
                    added[profile.touched[k]] += (
                        weight[<int>NEIGHBOURS] * profile.sums[k]
                        + weight[<int>RECENT_NEIGHBOURS] * profile.recent_sums[k])
                for e in range(given.indptr[rows[q]], given.indptr[rows[q] + 1]):
                    for k in range(each):
                        added[given.items[e]] += (
                            weight[<int>SHARED + k] * given.repeats[e * each + k])

                for k in range(wanted):
                    best_ids[k], best[k] = -1, -INFINITY
                for block in range(room // SKETCH_BLOCK):
                    first = block * SKETCH_BLOCK
                    size = blend_survivors(
                        self.cells + block * self.groups * GROUP_BYTES, self.scales + first,
                        self.missed[block], self.lengths + first, added + first, self.groups,
                        levels, sketched, best[0], places)
                    for k in range(size):
                        prefetch_vector(self.directions + (first + places[k]) * width, width)
                    for k in range(size):
                        item = first + places[k]
                        if item >= self.count or marked and (
                            marked[item >> 3] >> (item & 7) & 1 != marked_are_wanted
                        ):
                            continue
                        score = added[item] + (
                            self.lengths[item] * dot(taste, self.directions + item * width, width)
                            + dot(likeness, self.directions + item * width, width))
                        if score > best[0] and not holds(skipped, skipped_count, item):
                            replace_worst(best, best_ids, wanted, score, item)
                sort_heap(best, best_ids, wanted)
                filled &= best_ids[wanted - 1] >= 0
                best_ids += wanted
                best += wanted
        return filled


cdef UserQueries read_queries(queries) except *:
    return UserQueries(
        <const float*>start_of(queries.tastes), <const int64_t*>start_of(queries.indptr),
        <const int32_t*>start_of(queries.items), <const float*>start_of(queries.repeats))
