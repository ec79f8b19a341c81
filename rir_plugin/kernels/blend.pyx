"""The hybrid's signals, and its best items. docs/method.md defines the signals and the search."""

from libc.math cimport INFINITY, fabs, sqrtf
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t
from libc.string cimport memcpy

from .arguments cimport start_of
from .content cimport (
    Descriptions, WordProfile, add_shared_words, gather_words, read_words, shared_words,
)
from .heap cimport replace_worst, sort_heap
from .layers cimport Network, read_network, set_corrections, set_hidden_bias
from .primitives cimport Scratch, add_scaled, dot, padded, prefetch_vector, set_scaled, set_zero
from .profile cimport (
    COUNTS, IS_LAST, LINK_COLUMNS, LINK_WIDTH, LINKS, NEIGHBOURS, RECENT_NEIGHBOURS, TASTE, VECTORS,
    History, Items, Profile, Queries, clear, context_size, describe_neighbours, describe_tastes,
    gather_history, read_queries, set_context, set_recency, set_signals, touch,
)


cdef extern from "simd/blend.h" nogil:
    const Py_ssize_t SKETCH_BLOCK, GROUP_BYTES

    cdef struct SketchedQuery:
        pass

    SketchedQuery sketch_for_directions(const float* query, Py_ssize_t depth, int8_t* levels)
    void set_score_bounds(
        const uint8_t* cells, const float* scales, float missed, const float* lengths,
        const float* added, Py_ssize_t groups, const int8_t* levels, const SketchedQuery* queries,
        float* bounds)
    void rule_out(const uint8_t* bits, bint wanted, Py_ssize_t count, float* values)
    float value_reached_by(
        const float* values, Py_ssize_t count, Py_ssize_t wanted, Py_ssize_t folds, float* maxima)
    Py_ssize_t list_from(const float* values, Py_ssize_t count, float threshold, int32_t* places)

cdef enum:
    BATCH = 24  # items that go through the second stage together
    AHEAD = 6  # items whose directions are being fetched
    SHELF = 32  # items, as in hybrid/shelves.py
    SCANNED_FOR_ONE = 12  # items that the sketch bounds in the time that one is scored

cdef struct Shelves:  # all items, in groups of like bias and length
    const int32_t* items
    const float* biases  # of each of those, in that order
    const float* lengths
    const float* highest  # bias of each shelf
    const float* longest
    Py_ssize_t count
    Py_ssize_t most  # to open, if the search need not be exact; else 0

cdef struct Reach:  # the products of a query's two dense vectors with each other
    float taste, both, likeness

cdef struct Barred:  # the items that one list may not hold
    const int32_t* ids
    Py_ssize_t count
    const uint8_t* bits  # or null
    bint bits_are_wanted

cdef struct Head:  # what turns signals into a score
    const float* weights
    const float* biases
    const float* content_weights
    const float* newness  # null with no cold-start item
    Network network
    const int32_t* favourites  # which are on every query's shortlist
    Py_ssize_t favourite_count

cdef struct Best:  # of one query
    float* scores  # a heap of the best so far
    int32_t* ids
    Py_ssize_t wanted
    Py_ssize_t waiting  # for the second stage
    int32_t waiting_ids[BATCH]
    float waiting_scores[BATCH]


cdef class Workspace:
    """One thread's memory. It is kept between calls, since clearing it follows the catalogue."""

    cdef Scratch scratch
    cdef Profile profile
    cdef WordProfile words
    cdef float* added  # for each item: all of its score but the dense signals
    cdef float* bounds
    cdef float* likely  # for each slot, or for each shelf
    cdef int32_t* listed
    cdef float* dense  # the weighted sums of the vectors: the taste, and the others
    cdef int8_t* levels
    cdef float* content_room
    cdef float* batch
    cdef float* units
    cdef Py_ssize_t merged_room, network_room


cdef class Blender:
    """Holds the items' side of the signals.

    Args:
        items: In, BlendItems.
        signals: In, float32 [items, any]: those that are the same for all users.
        table: In, RowBlock of each item's neighbours, with float32 values.
        transitions: In, uint16 [entries of the table, 3]: shares of 65535; or None.
        memory: In, Memory.
        descriptions: In, Descriptions; or None.
    """

    cdef object arrays  # which the pointers point into
    cdef list idle  # workspaces
    cdef Items items
    cdef const uint8_t* cells
    cdef const float* scales
    cdef const float* missed
    cdef Py_ssize_t groups, room
    cdef float typical_length
    cdef Descriptions described

    def __init__(self, items, signals, table, transitions, memory, descriptions):
        self.arrays, self.idle = (items, signals, table, transitions, memory, descriptions), []
        if descriptions is not None:
            by_item, by_word, mapped, self.typical_length = descriptions
            self.described = Descriptions(
                read_words(by_item), read_words(by_word), <const float*>start_of(mapped),
                len(mapped), len(by_word.indptr) - 1)
        count, width = items.directions.shape
        self.items = Items(
            <const float*>start_of(items.directions), <const float*>start_of(items.sources),
            <const float*>start_of(items.lengths), <const float*>start_of(items.covariance),
            <const float*>start_of(signals), <const int64_t*>start_of(table.indptr),
            <const int32_t*>start_of(table.indices), <const float*>start_of(table.values),
            <const uint16_t*>start_of(transitions), <const float*>start_of(memory.recent),
            <const float*>start_of(memory.lasting), count, width, signals.shape[1],
            len(memory.recent), memory.linked, memory.gain, memory.present, memory.unit)
        self.cells = <const uint8_t*>start_of(items.sketch.cells)
        self.scales = <const float*>start_of(items.sketch.scales)
        self.missed = <const float*>start_of(items.sketch.missed)
        self.groups, self.room = items.sketch.cells.shape[1], len(items.lengths)

    cdef Workspace borrowed(self, Queries* queries, Py_ssize_t count, Py_ssize_t hidden):
        """A workspace for so many of the queries. The caller puts it back into `idle`."""
        cdef Workspace space = self.idle.pop() if self.idle else self.new_workspace()
        cdef Py_ssize_t query, row, size, longest = 0, each = queries.each
        for query in range(count if queries.spans else 0):
            row = queries.rows[query]
            longest = max(longest, queries.indptr[row + 1] - queries.indptr[row]
                          + queries.spans[3 * query + 1] - queries.spans[3 * query])
        if longest * each > space.merged_room:
            size = 2 * longest + 64
            space.profile.merged = History(
                <int32_t*>space.scratch.take(size * each, 4),
                <double*>space.scratch.take(size * each, 8),
                <float*>space.scratch.take(size * each, 4), 0, False)
            space.merged_room = size * each
        size = (<int>BATCH + 1) * (hidden + context_size(&self.items, each) + <int>COUNTS)
        if hidden and size > space.network_room:
            space.batch = <float*>space.scratch.take(size, 4)
            space.units = <float*>space.scratch.take(size, 4)
            space.network_room = size
        return space

    cdef Workspace new_workspace(self):
        cdef Workspace space = Workspace.__new__(Workspace)
        cdef Profile* profile = &space.profile
        cdef Py_ssize_t count = self.items.count, width = self.items.width
        cdef Py_ssize_t touched = padded(count + 2)  # of which few pages are ever used
        profile.size = 1
        profile.places = <int32_t*>space.scratch.take(count, 4)
        profile.slots = <int32_t*>space.scratch.take(count, 4)
        profile.vectors = <float*>space.scratch.take(<int>VECTORS * width, 4)
        profile.touched = <int32_t*>space.scratch.take(touched, 4)
        profile.sums = <float*>space.scratch.take(touched, 4)
        profile.recent_sums = <float*>space.scratch.take(touched, 4)
        profile.links = <float*>space.scratch.take(touched * <int>LINK_WIDTH, 4)
        profile.totals = <float*>space.scratch.take(2 * count, 4)
        space.added = <float*>space.scratch.take(self.room, 4)
        space.bounds = <float*>space.scratch.take(self.room, 4)
        space.likely = <float*>space.scratch.take(self.room + 4 * SKETCH_BLOCK, 4)
        space.listed = <int32_t*>space.scratch.take(self.room + <int>AHEAD, 4)
        space.dense = <float*>space.scratch.take(2 * width, 4)
        space.levels = <int8_t*>space.scratch.take(2 * width, 1)
        space.words.weights = <float*>space.scratch.take(self.described.words, 4)
        space.words.used = <int32_t*>space.scratch.take(self.described.words + 1, 4)
        space.content_room = <float*>space.scratch.take(width + padded(self.described.items), 4)
        return space

    cdef void describe_words(self, Workspace space) noexcept nogil:
        gather_words(&space.words, &self.described, space.profile.history.items,
                     min(space.profile.history.size, self.items.remembered))

    def signals(self, queries, const int32_t[:, ::1] ids, float[:, :, ::1] signals,
                float[:, ::1] contexts):
        """Works out the signals of some items for each query, and the query's context.

        Args:
            queries: In, UserQueries.
            ids: In, int32 [queries, listed]; -1 for none.
            signals: Out, float32 [queries, listed, signals or more]; zeros at first.
            contexts: Out, float32 [queries, context].
        """
        cdef Queries given = read_queries(queries)
        cdef Workspace space = self.borrowed(&given, ids.shape[0], 0)
        cdef Profile* profile = &space.profile
        cdef Py_ssize_t query, i, width = self.items.width
        with nogil:
            for query in range(ids.shape[0]):
                gather_history(profile, &self.items, &given, query)
                for i in range(min(ids.shape[1], 64)):
                    fetch_direction(&self.items, max(ids[query, i], 0))
                describe_tastes(profile, &self.items, given.tastes + given.rows[query] * width)
                describe_neighbours(profile, &self.items, True, &ids[query, 0], ids.shape[1])
                set_context(profile, &self.items, given.each, &contexts[query, 0])
                for i in range(ids.shape[1]):
                    if ids[query, i] >= 0:
                        set_signals(profile, &self.items, given.each, ids[query, i],
                                    &signals[query, i, 0])
                clear(profile)
        self.idle.append(space)

    def content_signals(self, queries, const int32_t[:, ::1] ids, float[:, :, ::1] signals):
        """Works out the personal signals of some items' descriptions for each query.

        Args:
            queries: In, UserQueries.
            ids: In, int32 [queries, listed]; -1 for none.
            signals: Out, float32 [queries, listed, 4 or more]; zeros at first.
        """
        cdef Queries given = read_queries(queries)
        cdef Workspace space = self.borrowed(&given, ids.shape[0], 0)
        cdef Profile* profile = &space.profile
        cdef Py_ssize_t query, i, k, width = self.items.width
        cdef int32_t item
        with nogil:
            for query in range(ids.shape[0]):
                gather_history(profile, &self.items, &given, query)
                describe_tastes(profile, &self.items, given.tastes + given.rows[query] * width)
                self.describe_words(space)
                for i in range(ids.shape[1]):
                    item = ids[query, i]
                    if not 0 <= item < self.described.items:
                        continue
                    signals[query, i, 0] = shared_words(&space.words, &self.described.by_item, item)
                    for k in range(3):
                        signals[query, i, 1 + k] = dot[float](
                            profile.vectors + k * width, self.described.mapped + item * width,
                            width)
                    signals[query, i, 1] *= self.typical_length
                clear(profile)
        self.idle.append(space)

    cdef void add_content(self, Workspace space, const Head* head) noexcept nogil:
        cdef Py_ssize_t width = self.items.width, k, item
        cdef const float* weights = head.content_weights
        cdef float* taste = space.content_room
        cdef float* shared = taste + width
        self.describe_words(space)
        set_scaled[float](weights[1] * self.typical_length, space.profile.vectors, width, taste)
        for k in range(1, 3):
            add_scaled[float](weights[1 + k], space.profile.vectors + k * width, taste, width,
                              taste)
        set_zero(shared, padded(self.described.items))
        add_shared_words(&space.words, &self.described.by_word, shared)
        for item in range(self.described.items):
            if head.newness[item]:
                space.added[item] += head.newness[item] * (
                    weights[0] * shared[item]
                    + dot[float](taste, self.described.mapped + item * width, width))

    cdef void add_sparse(self, Workspace space, const Head* head, Py_ssize_t each) noexcept nogil:
        """Adds the weighted signals that only a few items have."""
        cdef const Profile* profile = &space.profile
        cdef const float* weights = head.weights
        cdef float* added = space.added
        cdef Py_ssize_t slot, place, k
        cdef const float* links
        cdef float recency[3]
        cdef float total
        cdef bint counts_repeats = False
        for slot in range(1, profile.size):
            added[profile.touched[slot]] += (
                weights[<int>NEIGHBOURS] * profile.sums[slot]
                + weights[<int>RECENT_NEIGHBOURS] * profile.recent_sums[slot])
        for slot in range(1, profile.linked):
            links, total = profile.links + <int>LINK_WIDTH * slot, 0
            for k in range(<int>LINK_COLUMNS):
                total += weights[<int>LINKS + k] * links[k]
            added[profile.touched[slot]] += total
        for k in range(<int>IS_LAST, <int>COUNTS + each):
            counts_repeats |= weights[k] != 0
        for place in range(profile.history.size if counts_repeats else 0):
            set_recency(&profile.history, &self.items, place, recency)
            total = 0
            for k in range(3):
                total += weights[<int>IS_LAST + k] * recency[k]
            for k in range(each):
                total += weights[<int>COUNTS + k] * profile.history.counts[place * each + k]
            added[profile.history.items[place]] += total

    cdef void set_dense(self, Workspace space, const Head* head) noexcept nogil:
        cdef Py_ssize_t width = self.items.width, k
        cdef float* likeness = space.dense + width
        set_scaled[float](head.weights[<int>TASTE], space.profile.vectors, width, space.dense)
        set_zero(likeness, width)
        for k in range(1, <int>VECTORS):
            add_scaled[float](head.weights[k], space.profile.vectors + k * width, likeness, width,
                              likeness)

    cdef void bound_scores(self, Workspace space) noexcept nogil:
        cdef SketchedQuery sketched[2]
        cdef Py_ssize_t k, block, first
        set_zero(space.levels, 2 * self.items.width)
        for k in range(2):
            sketched[k] = sketch_for_directions(
                space.dense + k * self.items.width, 8 * self.groups,
                space.levels + 8 * self.groups * k)
        for block in range(self.room // SKETCH_BLOCK):
            first = block * SKETCH_BLOCK
            set_score_bounds(
                self.cells + block * self.groups * GROUP_BYTES, self.scales + first,
                self.missed[block], self.items.lengths + first, space.added + first, self.groups,
                space.levels, sketched, space.bounds + first)

    cdef void offer(
        self, Workspace space, const Head* head, Py_ssize_t each, Py_ssize_t count,
        Best* best,
    ) noexcept nogil:
        """Scores so many listed items, and keeps the best. No later round lists them again."""
        cdef Py_ssize_t width = self.items.width, k
        cdef const float* direction
        cdef float score, lift = head.network.bound
        cdef int32_t item
        for k in range(min(count, <int>AHEAD)):
            fetch_direction(&self.items, space.listed[k])
        for k in range(count):
            item, direction = space.listed[k], self.items.directions + space.listed[k] * width
            if k + <int>AHEAD < count:
                fetch_direction(&self.items, space.listed[k + <int>AHEAD])
            score = space.added[item] + (
                self.items.lengths[item] * dot[float](space.dense, direction, width)
                + dot[float](space.dense + width, direction, width))
            space.bounds[item] = -INFINITY
            if not (lift and space.profile.slots[item]):
                keep_if_better(best, score - lift, item)
            elif score + lift >= best.scores[0]:
                best.waiting_ids[best.waiting] = item
                best.waiting_scores[best.waiting] = score
                set_signals(&space.profile, &self.items, each, item,
                            space.batch + best.waiting * head.network.signals)
                best.waiting += 1
                if best.waiting == BATCH:
                    correct(space, head, best)
        correct(space, head, best)

    cdef void open_list(
        self, Workspace space, const Head* head, Py_ssize_t each, Best* best
    ) noexcept nogil:
        """Gives a slot to each item of the shortlist. All others get the lowest correction."""
        cdef Profile* profile = &space.profile
        empty(best)
        if head.network.hidden:
            set_context(profile, &self.items, each, space.batch)
            set_hidden_bias(head.network, space.batch, space.units)
        touch(profile, profile.history.items, profile.history.size)
        touch(profile, head.favourites, head.favourite_count)

    cdef void search_all(
        self, Workspace space, const Head* head, Py_ssize_t each, const Barred* barred,
        bint has_shortlist, Best* best,
    ) noexcept nogil:
        """Bounds every item by the sketch, and scores those that could enter the list.

        The list may have had its offers from the shortlist already.
        """
        cdef Profile* profile = &space.profile
        cdef Py_ssize_t k
        cdef float reached, lift = head.network.bound
        memcpy(space.added, head.biases, 4 * self.room)
        if head.newness:
            self.add_content(space, head)
        if not has_shortlist:
            self.add_sparse(space, head, each)
        for k in range(barred.count):
            if barred.ids[k] < self.room:
                space.added[barred.ids[k]] = -INFINITY
        if barred.bits:
            rule_out(barred.bits, barred.bits_are_wanted, self.items.count, space.added)
        self.bound_scores(space)
        for k in range(1, profile.size if lift or has_shortlist else 0):
            space.bounds[profile.touched[k]] += -INFINITY if has_shortlist else 2 * lift
        reached = likely_among(
            space, space.bounds, self.room, best.wanted + (<int>BATCH if lift else 0))
        reached = max(reached, floor_of(best, lift))
        self.offer(space, head, each, list_from(space.bounds, self.room, reached, space.listed),
                   best)
        if floor_of(best, lift) < reached:
            self.offer(space, head, each,
                       list_from(space.bounds, self.room, floor_of(best, lift), space.listed), best)

    cdef void search_shortlist(
        self, Workspace space, const Head* head, Py_ssize_t each, const Barred* barred,
        const Reach* reach, Best* best,
    ) noexcept nogil:
        """Scores the likeliest items that have a slot, and then all that could enter the list."""
        cdef Profile* profile = &space.profile
        cdef const int32_t* touched = profile.touched + 1
        cdef Py_ssize_t size = profile.size - 1, k, count
        cdef Py_ssize_t room = (size + SKETCH_BLOCK - 1) // SKETCH_BLOCK * SKETCH_BLOCK
        cdef float* likely = space.likely
        cdef float floor, lift = head.network.bound
        for k in range(size):
            space.added[touched[k]] = head.biases[touched[k]]
        self.add_sparse(space, head, each)
        for k in range(barred.count):
            if barred.ids[k] < self.room:
                space.added[barred.ids[k]] = -INFINITY
        for k in range(size):
            likely[k] = space.added[touched[k]] if allows(barred, touched[k]) else -INFINITY
        for k in range(size, room):
            likely[k] = -INFINITY
        count = best.wanted + (<int>BATCH if lift else 0)
        count = list_from(likely, room, likely_among(space, likely, room, count), space.listed)
        for k in range(count):
            likely[space.listed[k]] = -INFINITY
            space.listed[k] = touched[space.listed[k]]
        self.offer(space, head, each, count, best)
        floor, count = max(floor_of(best, lift) - 2 * lift, -3e38), 0
        for k in range(size):
            space.listed[count] = touched[k]
            count += likely[k] + most_dense(reach, self.items.lengths[touched[k]]) >= floor
        self.offer(space, head, each, count, best)

    cdef bint search_shelves(
        self, Workspace space, const Head* head, Py_ssize_t each, const Barred* barred,
        const Reach* reach, const Shelves* shelves, Best* best,
    ) noexcept nogil:
        """Scores the other items that could enter the list, unless there are too many of them."""
        cdef float floor = floor_of(best, head.network.bound), least = most_dense(reach, 0)
        cdef float* tops = space.likely
        cdef Py_ssize_t room = (shelves.count + SKETCH_BLOCK - 1) // SKETCH_BLOCK * SKETCH_BLOCK
        cdef Py_ssize_t k, place, count = 0, opened
        cdef int32_t* chosen = <int32_t*>space.likely + room
        cdef int32_t item
        for k in range(shelves.count):
            tops[k] = shelves.highest[k] + max(least, most_dense(reach, shelves.longest[k]))
        for k in range(shelves.count, room):
            tops[k] = -INFINITY
        if shelves.most:
            floor = max(floor, likely_among(space, tops, room, shelves.most))
        opened = list_from(tops, room, floor, chosen)
        if shelves.most:  # since many may tie
            opened = min(opened, 2 * shelves.most)
        elif opened * <int>SCANNED_FOR_ONE > shelves.count:
            return False
        for k in range(barred.count):  # a slot keeps them out below
            if barred.ids[k] < self.items.count:
                touch(&space.profile, barred.ids + k, 1)
        for k in range(opened):
            for place in range(<Py_ssize_t>chosen[k] * <int>SHELF,
                               min(<Py_ssize_t>(chosen[k] + 1) * <int>SHELF, self.items.count)):
                item = shelves.items[place]
                if (shelves.biases[place] + most_dense(reach, shelves.lengths[place]) >= floor
                        and not space.profile.slots[item] and allows(barred, item)):
                    space.added[item], space.listed[count] = shelves.biases[place], item
                    count += 1
        self.offer(space, head, each, count, best)
        return True

    def cheap_search(self, weights, biases, const int32_t[::1] popular, queries,
                     int32_t[:, ::1] ids):
        """Finds good items among each query's neighbours and history, and the popular ones.

        It ranks by the first stage on the latest 10 items, and its time does not follow the
        number of all items.

        Args:
            weights: In, as for `search`.
            biases: In, as for `search`.
            popular: In, int32 [any]: distinct items.
            queries: In, UserQueries.
            ids: Out, int32 [queries, wanted], best first; -1 where the items ran out.
        """
        cdef Queries given = read_queries(queries)
        cdef Head head = Head(<const float*>start_of(weights), <const float*>start_of(biases), NULL,
                              NULL, read_network(None), NULL, 0)
        cdef Workspace space = self.borrowed(&given, ids.shape[0], 0)
        cdef Profile* profile = &space.profile
        cdef Scratch scratch
        cdef Best best
        cdef Items briefly = self.items
        briefly.remembered = min(briefly.remembered, 10)
        cdef Py_ssize_t query, k, size, room
        best.scores = <float*>scratch.take(ids.shape[1], 4)
        best.wanted, best.waiting = ids.shape[1], 0
        with nogil:
            for query in range(ids.shape[0]):
                gather_history(profile, &self.items, &given, query)
                describe_tastes(profile, &briefly, given.tastes + given.rows[query] * briefly.width)
                describe_neighbours(profile, &briefly, True, NULL, 0)
                touch(profile, profile.history.items, profile.history.size)
                touch(profile, &popular[0], popular.shape[0])
                size = profile.size - 1
                room = (size + SKETCH_BLOCK - 1) // SKETCH_BLOCK * SKETCH_BLOCK
                for k in range(1, profile.size):
                    space.added[profile.touched[k]] = head.biases[profile.touched[k]]
                self.add_sparse(space, &head, given.each)
                self.set_dense(space, &head)
                for k in range(room):
                    space.bounds[k] = space.added[profile.touched[k + 1]] if k < size else -INFINITY
                size = list_from(space.bounds, room,
                                 likely_among(space, space.bounds, room, best.wanted), space.listed)
                for k in range(size):
                    space.listed[k] = profile.touched[space.listed[k] + 1]
                best.ids = &ids[query, 0]
                empty(&best)
                self.offer(space, &head, given.each, size, &best)
                sort_heap(best.scores, best.ids, best.wanted)
                clear(profile)
        self.idle.append(space)

    def search(self, weights, biases, content, network, favourites, shelves, queries, indptr,
               excluded, bitmap, ids, scores):
        """Finds each query's best items; the lower id wins a tie. Returns whether all lists fill.

        Args:
            weights: In, float32 [signals].
            biases: In, float32 [items, padded to whole blocks with minus infinity]: the weighted
                signals that are the same for all users.
            content: In: float32 [4], the weights of `content_signals`, and float32 [items], how
                new each is; or None.
            network: In, Network; or None.
            favourites: In, int32 [any]: the items that it corrects besides a query's neighbours
                and history.
            shelves: In, Shelves; or None to bound every item by the sketch, as `content` needs.
            queries: In, UserQueries.
            indptr: In, int64 [queries + 1], into `excluded`; None for one query.
            excluded: In, int32 [any]: each query's ids to leave out; or None.
            bitmap: In, Bitmap; or None.
            ids: Out, int32 [queries, wanted] or [wanted], best first; -1 where the items ran out.
            scores: Out, float32, of the same shape; minus infinity there.
        """
        cdef Queries given = read_queries(queries)
        cdef Head head = Head(
            <const float*>start_of(weights), <const float*>start_of(biases),
            <const float*>start_of(content and content[0]),
            <const float*>start_of(content and content[1]), read_network(network),
            <const int32_t*>start_of(favourites), len(favourites))
        cdef const int64_t* offsets = <const int64_t*>start_of(indptr)
        cdef const int32_t* skipped = <const int32_t*>start_of(excluded)
        cdef Barred barred = Barred(
            skipped, len(excluded) if skipped else 0,
            <const uint8_t*>start_of(bitmap and bitmap.bits), bitmap and bitmap.wanted)
        cdef Shelves shelved = Shelves(NULL, NULL, NULL, NULL, NULL, 0, 0)
        if shelves is not None:
            shelved = Shelves(
                <const int32_t*>start_of(shelves.items), <const float*>start_of(shelves.biases),
                <const float*>start_of(shelves.lengths), <const float*>start_of(shelves.highest),
                <const float*>start_of(shelves.longest), len(shelves.highest), shelves.most)
        cdef Reach reach
        cdef bint filled = True, is_short
        cdef Best best
        best.ids, best.scores = <int32_t*>start_of(ids), <float*>start_of(scores)
        best.wanted, best.waiting = ids.shape[ids.ndim - 1], 0
        cdef Py_ssize_t count = ids.size // best.wanted, query, width = self.items.width
        cdef Workspace space = self.borrowed(&given, count, head.network.hidden)
        cdef Profile* profile = &space.profile
        cdef bint with_links = reads_any(&head, <int>LINKS, <int>IS_LAST)
        cdef bint with_neighbours = head.network.hidden or reads_any(
            &head, <int>NEIGHBOURS, <int>IS_LAST)
        with nogil:
            for query in range(count):
                if offsets:
                    barred.ids = skipped + offsets[query]
                    barred.count = offsets[query + 1] - offsets[query]
                gather_history(profile, &self.items, &given, query)
                describe_tastes(profile, &self.items,
                                given.tastes + given.rows[query] * self.items.width)
                if with_neighbours:
                    describe_neighbours(profile, &self.items, with_links, NULL, 0)
                self.set_dense(space, &head)
                self.open_list(space, &head, given.each, &best)
                is_short = shelved.count and (
                    (profile.size + 4 * best.wanted) * <int>SCANNED_FOR_ONE < self.items.count)
                if is_short:
                    reach = Reach(
                        dot[float](space.dense, space.dense, width),
                        dot[float](space.dense, space.dense + width, width),
                        dot[float](space.dense + width, space.dense + width, width))
                    self.search_shortlist(space, &head, given.each, &barred, &reach, &best)
                if not (is_short and self.search_shelves(
                        space, &head, given.each, &barred, &reach, &shelved, &best)):
                    self.search_all(space, &head, given.each, &barred, is_short, &best)
                sort_heap(best.scores, best.ids, best.wanted)
                clear(profile)
                filled &= best.ids[best.wanted - 1] >= 0
                best.ids += best.wanted
                best.scores += best.wanted
        self.idle.append(space)
        return filled


cdef float likely_among(
    Workspace space, const float* values, Py_ssize_t count, Py_ssize_t wanted
) noexcept nogil:
    """A value that somewhat more than `wanted` of so many values reach."""
    wanted += wanted // 4 + 4
    cdef Py_ssize_t folds = min(count, (3 * wanted // SKETCH_BLOCK + 1) * SKETCH_BLOCK)
    return value_reached_by(values, count, wanted, folds, <float*>space.listed)


cdef inline float floor_of(const Best* best, float lift) noexcept nogil:
    """What the first stage must give an item with the lowest correction, to enter the list."""
    cdef float floor = best.scores[0] + lift
    return floor - 1e-5 * (fabs(floor) + lift)  # for the rounding of the sums


cdef inline float most_dense(const Reach* reach, float length) noexcept nogil:
    """The most that the dense signals add for an item of that length, in any direction."""
    cdef float apart = length * length * reach.taste + reach.likeness
    return sqrtf(<float>1.001 * apart + 2 * length * reach.both) + <float>1e-4


cdef inline bint allows(const Barred* barred, int32_t item) noexcept nogil:
    return not barred.bits or (barred.bits[item >> 3] >> (item & 7) & 1) == barred.bits_are_wanted


cdef inline void fetch_direction(const Items* items, Py_ssize_t item) noexcept nogil:
    prefetch_vector[float](items.directions + item * items.width, items.width)


cdef inline void empty(Best* best) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(best.wanted):
        best.ids[k], best.scores[k] = -1, -INFINITY


cdef bint reads_any(const Head* head, Py_ssize_t first, Py_ssize_t end) noexcept:
    """Whether either stage has a weight for any of these signals."""
    cdef Py_ssize_t k, hidden = head.network.hidden
    for k in range(first, end):
        if head.weights[k]:
            return True
    for k in range(first * hidden, end * hidden):
        if head.network.of_signals[k]:
            return True
    return False


cdef inline void keep_if_better(Best* best, float score, int32_t item) noexcept nogil:
    if score > best.scores[0] or score == best.scores[0] and item < best.ids[0]:
        replace_worst(best.scores, best.ids, best.wanted, score, item)


cdef void correct(Workspace space, const Head* head, Best* best) noexcept nogil:
    """Runs the second stage on the waiting items. The first of `units` are the query's bias."""
    cdef float corrections[BATCH]
    cdef Py_ssize_t k
    cdef int32_t item
    if not best.waiting:
        return
    set_corrections(head.network, space.batch, best.waiting, head.network.signals,
                    space.units, space.units + head.network.hidden, corrections)
    for k in range(best.waiting):
        item = best.waiting_ids[k]
        if head.newness:  # the network has never seen a cold-start item
            corrections[k] *= 1 - head.newness[item]
        keep_if_better(best, best.waiting_scores[k] + corrections[k], item)
    best.waiting = 0
