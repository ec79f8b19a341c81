"""The hybrid's signals, and its best items. docs/method.md defines the signals and the search."""

from libc.math cimport INFINITY, fabs, sqrtf
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t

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
    gather_history, read_queries, set_context, set_recency, set_signals, shortlists_any,
    touch,
)


cdef extern from "simd/blend.h" nogil:
    const Py_ssize_t SKETCH_BLOCK, GROUP_BYTES

    cdef struct SketchedQuery:
        pass

    cdef struct RoundedQuery:
        pass

    RoundedQuery round_query(const float* query, Py_ssize_t width, int16_t* levels)
    void set_close_bounds(
        const int8_t* rows, const float* lengths, Py_ssize_t width, const int16_t* levels,
        const RoundedQuery* queries, const int32_t* items, const float* added, Py_ssize_t count,
        float* bounds)
    SketchedQuery sketch_for_directions(const float* query, Py_ssize_t depth, int8_t* levels)
    void set_shelf_bounds(
        const uint8_t* cells, const float* scales, float missed, const float* lengths,
        const float* biases, Py_ssize_t groups, const int8_t* levels, const SketchedQuery* queries,
        float longest, float* bounds)
    Py_ssize_t rank_of(const float* scores, Py_ssize_t count, Py_ssize_t at)
    float value_reached_by(
        const float* values, Py_ssize_t count, Py_ssize_t wanted, Py_ssize_t folds, float* maxima)
    Py_ssize_t list_from(const float* values, Py_ssize_t count, float threshold, int32_t* places)

cdef enum:
    BATCH = 24  # items that go through the second stage together
    AHEAD = 6  # items whose directions are being fetched
    FEW_COLD = 8  # items for each cold-start one, from which those are read one by one

cdef struct Shelves:  # all items, in blocks of like bias and length
    const int32_t* items
    const float* biases  # of each of those, in that order
    const float* lengths
    const float* highest  # bias of each shelf
    const float* longest
    const uint8_t* cells
    const float* scales
    const float* missed
    Py_ssize_t count, groups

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
    const int32_t* cold
    Py_ssize_t cold_count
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
    cdef float* added  # for each slot: all of its score but the dense signals
    cdef float* bounds  # for each slot, or for each shelf
    cdef int32_t* listed
    cdef float* dense  # the weighted sums of the vectors: the taste, and the others
    cdef int16_t* levels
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
    cdef const int8_t* rounded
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
        self.rounded = <const int8_t*>start_of(items.rounded)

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
        cdef Py_ssize_t touched = in_blocks(count + 2) + SKETCH_BLOCK  # of which little is used
        profile.size = 1
        profile.places = <int32_t*>space.scratch.take_table(count, 4)
        profile.slots = <int32_t*>space.scratch.take_table(count, 4)
        profile.vectors = <float*>space.scratch.take(<int>VECTORS * width, 4)
        profile.touched = <int32_t*>space.scratch.take(touched, 4)
        profile.in_row = <int32_t*>space.scratch.take(touched, 4)
        profile.sums = <float*>space.scratch.take(touched, 4)
        profile.recent_sums = <float*>space.scratch.take(touched, 4)
        profile.links = <float*>space.scratch.take(touched * <int>LINK_WIDTH, 4)
        profile.totals = <float*>space.scratch.take_table(2 * count, 4)
        space.added = <float*>space.scratch.take(touched, 4)
        space.bounds = <float*>space.scratch.take(touched, 4)
        space.listed = <int32_t*>space.scratch.take(touched, 4)
        space.dense = <float*>space.scratch.take(2 * width, 4)
        space.levels = <int16_t*>space.scratch.take(2 * width, 2)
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
                    fetch_item(&self.items, max(ids[query, i], 0))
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
        if head.cold_count * <int>FEW_COLD < self.described.items:
            for k in range(head.cold_count):
                item = head.cold[k]
                shared[item] = shared_words(&space.words, &self.described.by_item, item)
        else:
            set_zero(shared, padded(self.described.items))
            add_shared_words(&space.words, &self.described.by_word, shared)
        for k in range(head.cold_count):
            item = head.cold[k]
            space.added[space.profile.slots[item]] += head.newness[item] * (
                weights[0] * shared[item]
                + dot[float](taste, self.described.mapped + item * width, width))

    cdef void open_shortlist(
        self, Workspace space, const Head* head, Py_ssize_t each
    ) noexcept nogil:
        """Gives a slot to each item of the shortlist, and adds up all but its dense signals."""
        cdef Profile* profile = &space.profile
        cdef const float* weights = head.weights
        cdef const float* biases = head.biases
        cdef float* added = space.added
        cdef Py_ssize_t slot, place, k
        cdef const float* links
        cdef float recency[3]
        cdef float total, even = weights[<int>NEIGHBOURS], recent = weights[<int>RECENT_NEIGHBOURS]
        cdef bint counts_repeats = False
        touch(profile, profile.history.items, profile.history.size)
        touch(profile, head.favourites, head.favourite_count)
        touch(profile, head.cold, head.cold_count)
        for slot in range(1, profile.size):
            added[slot] = biases[profile.touched[slot]]
        if head.cold_count:
            self.add_content(space, head)
        for slot in range(1, profile.size):
            added[slot] += even * profile.sums[slot] + recent * profile.recent_sums[slot]
        for slot in range(1, profile.linked):
            links, total = profile.links + <int>LINK_WIDTH * slot, 0
            for k in range(<int>LINK_COLUMNS):
                total += weights[<int>LINKS + k] * links[k]
            added[slot] += total
        for k in range(<int>IS_LAST, <int>COUNTS + each):
            counts_repeats |= weights[k] != 0
        for place in range(profile.history.size if counts_repeats else 0):
            set_recency(&profile.history, &self.items, place, recency)
            total = 0
            for k in range(3):
                total += weights[<int>IS_LAST + k] * recency[k]
            for k in range(each):
                total += weights[<int>COUNTS + k] * profile.history.counts[place * each + k]
            added[profile.slots[profile.history.items[place]]] += total
        added[0] = -INFINITY
        for slot in range(profile.size, in_blocks(profile.size)):
            added[slot] = -INFINITY

    cdef void set_dense(self, Workspace space, const Head* head) noexcept nogil:
        cdef Py_ssize_t width = self.items.width, k
        cdef float* likeness = space.dense + width
        set_scaled[float](head.weights[<int>TASTE], space.profile.vectors, width, space.dense)
        set_zero(likeness, width)
        for k in range(1, <int>VECTORS):
            add_scaled[float](head.weights[k], space.profile.vectors + k * width, likeness, width,
                              likeness)

    cdef void offer(
        self, Workspace space, const Head* head, Py_ssize_t each, Py_ssize_t count, Best* best
    ) noexcept nogil:
        """Scores so many listed slots, and keeps the best. No later round lists them again."""
        cdef const int32_t* touched = space.profile.touched
        cdef const float* weights = head.weights
        cdef float* signals
        cdef Py_ssize_t k, slot
        cdef float score, lift = head.network.bound
        for k in range(min(count, <int>AHEAD)):
            fetch_item(&self.items, touched[space.listed[k]])
        for k in range(count):
            slot = space.listed[k]
            if k + <int>AHEAD < count:
                fetch_item(&self.items, touched[space.listed[k + <int>AHEAD]])
            space.bounds[slot] = -INFINITY
            if not lift:
                score = space.added[slot] + dense_score(&self.items, space.dense, touched[slot])
                keep_if_better(best, score, touched[slot])
                continue
            signals = space.batch + best.waiting * head.network.signals
            set_signals(&space.profile, &self.items, each, touched[slot], signals)
            score = space.added[slot] + ((weights[0] * signals[0] + weights[1] * signals[1])
                                         + (weights[2] * signals[2] + weights[3] * signals[3]))
            best.waiting_ids[best.waiting], best.waiting_scores[best.waiting] = touched[slot], score
            best.waiting += score + lift >= best.scores[0]
            if best.waiting == BATCH:
                correct(space, head, best)
        correct(space, head, best)

    cdef void bound_closely(
        self, Workspace space, const int32_t* items, Py_ssize_t count, float* bounds
    ) noexcept nogil:
        """Bounds the scores of so many items, whose other signals are in `added`."""
        cdef Py_ssize_t width = self.items.width, k
        cdef RoundedQuery rounded[2]
        for k in range(2):
            rounded[k] = round_query(space.dense + k * width, width, space.levels + k * width)
        set_close_bounds(self.rounded, self.items.lengths, width, space.levels, rounded, items,
                         space.added, count, bounds)

    cdef void search_shortlist(
        self, Workspace space, const Head* head, Py_ssize_t each, const Barred* barred, Best* best
    ) noexcept nogil:
        """Bounds the items that have a slot, and scores those that could enter the list."""
        cdef Profile* profile = &space.profile
        cdef Py_ssize_t room = in_blocks(profile.size), k, wanted
        cdef float reached, lift = head.network.bound
        for k in range(barred.count):
            if barred.ids[k] < self.items.count:
                space.added[profile.slots[barred.ids[k]]] = -INFINITY
        for k in range(1, profile.size if barred.bits else 0):
            space.added[k] = space.added[k] if allows(barred, profile.touched[k]) else -INFINITY
        self.bound_closely(space, profile.touched, room, space.bounds)
        if lift:
            set_context(profile, &self.items, each, space.batch)
            set_hidden_bias(head.network, space.batch, space.units)
        wanted = best.wanted + (<int>BATCH // 2 if lift else 0)
        reached = INFINITY
        # In ever larger rounds, since each raises the score that the next must reach.
        while reached > floor_of(best, -lift):
            reached = max(likely_among(space, space.bounds, room, wanted), floor_of(best, -lift))
            self.offer(space, head, each, list_from(space.bounds, room, reached, space.listed),
                       best)
            wanted *= 4

    cdef void search_shelves(
        self, Workspace space, const Head* head, const Barred* barred, const Shelves* shelves,
        Best* best,
    ) noexcept nogil:
        """Scores the other items that could enter the list. They get the lowest correction."""
        cdef Py_ssize_t room = in_blocks(shelves.count), width = self.items.width
        cdef Py_ssize_t k, place, shelf, first, opened, listed
        cdef Reach reach = Reach(
            dot[float](space.dense, space.dense, width),
            dot[float](space.dense, space.dense + width, width),
            dot[float](space.dense + width, space.dense + width, width))
        cdef float lift = head.network.bound, floor = floor_of(best, lift)
        cdef float least = most_dense(&reach, 0)
        cdef float* tops = space.bounds
        cdef int8_t* levels = <int8_t*>space.levels
        cdef SketchedQuery sketched[2]
        cdef float bounds[64]
        cdef int32_t places[64]
        cdef int32_t item
        for k in range(shelves.count):
            tops[k] = shelves.highest[k] + max(least, most_dense(&reach, shelves.longest[k]))
        for k in range(shelves.count, room):
            tops[k] = -INFINITY
        opened = list_from(tops, room, floor, space.listed)
        if not opened:
            return
        for k in range(barred.count):  # a slot keeps them out below
            if barred.ids[k] < self.items.count:
                touch(&space.profile, barred.ids + k, 1)
        set_zero(levels, 2 * width)
        for k in range(2):
            sketched[k] = sketch_for_directions(
                space.dense + k * width, 8 * shelves.groups, levels + 8 * shelves.groups * k)
        for k in range(opened):
            shelf, floor = space.listed[k], floor_of(best, lift)
            if tops[shelf] < floor:
                continue
            first = shelf * SKETCH_BLOCK
            set_shelf_bounds(
                shelves.cells + shelf * shelves.groups * GROUP_BYTES, shelves.scales + first,
                shelves.missed[shelf], shelves.lengths + first, shelves.biases + first,
                shelves.groups, levels, sketched, shelves.longest[shelf], bounds)
            listed = list_from(bounds, SKETCH_BLOCK, floor, places)
            for place in range(listed):
                item = shelves.items[first + places[place]]
                prefetch_vector[float](self.items.directions + item * width, width)
            for place in range(listed):
                item = shelves.items[first + places[place]]
                if not space.profile.slots[item] and allows(barred, item):
                    keep_if_better(best, shelves.biases[first + places[place]]
                                   + dense_score(&self.items, space.dense, item) - lift, item)

    def candidates(self, weights, biases, const int32_t[::1] favourites, queries, seen, later,
                   Py_ssize_t remembered, Py_ssize_t screened, int32_t[:, ::1] ids):
        """Finds good items on each query's shortlist, by the first stage on rounded directions.

        Args:
            weights: In, as for `search`.
            biases: In, as for `search`.
            favourites: In, as for `search`.
            queries: In, UserQueries.
            seen: In, RowBlock: each query's items to leave out; or None.
            later: In, RowBlock: each query's targets. With none on its shortlist, it gets no list.
            remembered: In: how many of a history's latest items count.
            screened: In: about how many items get their dense signals, the best by the others.
            ids: Out, int32 [queries, wanted], best first; -1 at first.
        """
        cdef Queries given = read_queries(queries)
        cdef Head head = Head(<const float*>start_of(weights), <const float*>start_of(biases), NULL,
                              NULL, NULL, 0, read_network(None), &favourites[0], len(favourites))
        cdef const int64_t* offsets = <const int64_t*>start_of(seen and seen.indptr)
        cdef const int32_t* skipped = <const int32_t*>start_of(seen and seen.indices)
        cdef const int64_t* starts = <const int64_t*>start_of(later.indptr)
        cdef const int32_t* targets = <const int32_t*>start_of(later.indices)
        cdef Workspace space = self.borrowed(&given, ids.shape[0], 0)
        cdef Profile* profile = &space.profile
        cdef Items briefly = self.items
        briefly.remembered = min(briefly.remembered, remembered)
        cdef bint with_links = reads_any(&head, <int>LINKS, <int>IS_LAST)
        cdef int32_t* items = profile.in_row  # which is free once the neighbours are added up
        cdef Py_ssize_t query, k, size, place
        with nogil:
            for query in range(ids.shape[0]):
                gather_history(profile, &self.items, &given, query)
                if not shortlists_any(profile, &briefly, head.favourites, head.favourite_count,
                                      targets + starts[query], starts[query + 1] - starts[query]):
                    clear(profile)
                    continue
                describe_tastes(profile, &briefly, given.tastes + given.rows[query] * briefly.width)
                describe_neighbours(profile, &briefly, with_links, NULL, 0)
                self.open_shortlist(space, &head, given.each)
                self.set_dense(space, &head)
                if offsets:
                    for k in range(offsets[query], offsets[query + 1]):
                        space.added[profile.slots[skipped[k]]] = -INFINITY
                size = narrow(space, profile.touched, profile.size, screened, items)
                self.bound_closely(space, items, size, space.added)
                size = narrow(space, items, size, ids.shape[1], items)
                for k in range(size):
                    place = rank_of(space.added, size, k)
                    if place < ids.shape[1]:
                        ids[query, place] = items[k]
                clear(profile)
        self.idle.append(space)

    def search(self, weights, biases, content, network, favourites, shelves, queries, indptr,
               excluded, bitmap, ids, scores):
        """Finds each query's best items; the lower id wins a tie. Returns whether all lists fill.

        Args:
            weights: In, float32 [signals].
            biases: In, float32 [items]: the weighted signals that are the same for all users.
            content: In: float32 [4], the weights of `content_signals`; float32 [items], how new
                each is; and int32 [any], the cold-start items. Or None.
            network: In, Network; or None.
            favourites: In, int32 [any]: the items that it corrects besides a query's neighbours
                and history, and the cold-start items.
            shelves: In, Shelves.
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
            <const float*>start_of(content and content[1]),
            <const int32_t*>start_of(content and content[2]), len(content[2]) if content else 0,
            read_network(network),
            <const int32_t*>start_of(favourites), len(favourites))
        cdef const int64_t* offsets = <const int64_t*>start_of(indptr)
        cdef const int32_t* skipped = <const int32_t*>start_of(excluded)
        cdef Barred barred = Barred(
            skipped, len(excluded) if skipped else 0,
            <const uint8_t*>start_of(bitmap and bitmap.bits), bitmap and bitmap.wanted)
        cdef Shelves shelved = read_shelves(shelves)
        cdef bint filled = True
        cdef Best best
        best.ids, best.scores = <int32_t*>start_of(ids), <float*>start_of(scores)
        best.wanted, best.waiting = ids.shape[ids.ndim - 1], 0
        cdef Py_ssize_t count = ids.size // best.wanted, query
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
                self.open_shortlist(space, &head, given.each)
                empty(&best)
                self.search_shortlist(space, &head, given.each, &barred, &best)
                self.search_shelves(space, &head, &barred, &shelved, &best)
                sort_heap(best.scores, best.ids, best.wanted)
                clear(profile)
                filled &= best.ids[best.wanted - 1] >= 0
                best.ids += best.wanted
                best.scores += best.wanted
        self.idle.append(space)
        return filled


cdef Shelves read_shelves(shelves) except *:
    items, biases, lengths, highest, longest, (cells, scales, missed) = shelves
    return Shelves(
        <const int32_t*>start_of(items), <const float*>start_of(biases),
        <const float*>start_of(lengths), <const float*>start_of(highest),
        <const float*>start_of(longest), <const uint8_t*>start_of(cells),
        <const float*>start_of(scales), <const float*>start_of(missed), len(highest),
        cells.shape[1])


cdef inline Py_ssize_t in_blocks(Py_ssize_t count) noexcept nogil:
    return (count + SKETCH_BLOCK - 1) // SKETCH_BLOCK * SKETCH_BLOCK


cdef inline float dense_score(const Items* items, const float* dense, int32_t item) noexcept nogil:
    cdef const float* direction = items.directions + item * items.width
    return (items.lengths[item] * dot[float](dense, direction, items.width)
            + dot[float](dense + items.width, direction, items.width))


cdef float likely_among(
    Workspace space, const float* values, Py_ssize_t count, Py_ssize_t wanted
) noexcept nogil:
    """A value that somewhat more than `wanted` of so many values reach."""
    wanted += wanted // 4 + 4
    cdef Py_ssize_t folds = min(count, (3 * wanted // SKETCH_BLOCK + 1) * SKETCH_BLOCK)
    return value_reached_by(values, count, wanted, folds, <float*>space.listed)


cdef Py_ssize_t narrow(
    Workspace space, const int32_t* items, Py_ssize_t count, Py_ssize_t wanted, int32_t* kept
) noexcept nogil:
    """Keeps somewhat more than `wanted` of so many items, the best by `added`, which moves too."""
    cdef Py_ssize_t room = in_blocks(count), k
    count = list_from(space.added, room, likely_among(space, space.added, room, wanted),
                      space.listed)
    for k in range(count):
        kept[k], space.added[k] = items[space.listed[k]], space.added[space.listed[k]]
    for k in range(count, in_blocks(count)):
        space.added[k] = -INFINITY
    return count


cdef inline float floor_of(const Best* best, float loss) noexcept nogil:
    """What the first stage must give an item whose correction takes `loss`, to enter the list."""
    cdef float floor = best.scores[0] + loss
    return floor - 1e-5 * (fabs(floor) + fabs(loss))  # for the rounding of the sums


cdef inline float most_dense(const Reach* reach, float length) noexcept nogil:
    """The most that the dense signals add for an item of that length, in any direction."""
    cdef float apart = length * length * reach.taste + reach.likeness
    return sqrtf(<float>1.001 * apart + 2 * length * reach.both) + <float>1e-4


cdef inline bint allows(const Barred* barred, int32_t item) noexcept nogil:
    return not barred.bits or (barred.bits[item >> 3] >> (item & 7) & 1) == barred.bits_are_wanted


cdef inline void fetch_item(const Items* items, Py_ssize_t item) noexcept nogil:
    prefetch_vector[float](items.directions + item * items.width, items.width)
    prefetch_vector[float](items.signals + item * items.signal_count, items.signal_count)
    prefetch_vector[float](items.lengths + item, 1)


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
