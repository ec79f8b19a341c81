# What one query's history says of the items: the hybrid's personal signals, and the context that
# its second stage reads. docs/method.md defines them.

from libc.math cimport INFINITY, expf, isnan, log1pf, logf, sqrt
from libc.stdint cimport int8_t, int32_t, int64_t, uint16_t
from libc.string cimport memcpy

from .arguments cimport start_of
from .primitives cimport add_scaled, dot, padded, prefetch_vector, set_scaled, set_zero


cdef extern from "simd/blend.h" nogil:
    void set_log1p(float scale, Py_ssize_t size, float* values)
    Py_ssize_t add_row(const int32_t* items, const float* values, Py_ssize_t count, float even,
                       float recent, float* totals, int32_t* reached, Py_ssize_t size)
    Py_ssize_t list_slotted(
        const int32_t* items, Py_ssize_t count, const int32_t* slots, int32_t* places)
    void prefetch_row(const int32_t* items, const float* values, Py_ssize_t count)
    void set_likenesses(const float* vectors, const float* direction, Py_ssize_t size, float* out)
    void add_link(const uint16_t* shares, bint is_last, float recent, float* links)

cdef enum:  # The columns of the signals. The pair's counts follow, and then the item's signals.
    TASTE = 0
    RECENT_TASTE = 1
    LASTING_TASTE = 2
    LAST_TASTE = 3
    NEIGHBOURS = 4
    RECENT_NEIGHBOURS = 5
    LINKS = 6  # three kinds of transition from the last item, and the same from the latest few
    IS_LAST = 12
    BY_PLACE = 13
    BY_TIME = 14
    COUNTS = 15

cdef enum:
    VECTORS = 4  # the signals that are products with an item's direction
    LINK_COLUMNS = 6
    LINK_WIDTH = 8  # with padding
    AVERAGED = 20  # the latest items, whose signals the context has the mean of
    OF_QUERY = 6  # the first numbers of the context

cdef struct Items:  # the items' side of the signals
    const float* directions
    const float* sources
    const float* lengths
    const float* covariance
    const float* signals  # a row for each item
    const int64_t* table_indptr
    const int32_t* table_items
    const float* table_values
    const uint16_t* transitions  # three for each entry of the table; or null
    const float* recent
    const float* lasting
    Py_ssize_t count, width, signal_count, remembered, linked
    float gain
    double present, unit

cdef struct Queries:
    const float* tastes
    const int64_t* indptr
    const int32_t* items
    const double* times
    const float* counts
    const int32_t* rows
    Py_ssize_t each  # counts of a pair
    const int64_t* spans  # the rest is of the sessions, and null without any
    const int32_t* session_items
    const double* session_times
    const float* session_weights
    const int8_t* session_kinds

cdef struct History:  # distinct items, the latest first
    int32_t* items
    double* times
    float* counts
    Py_ssize_t size
    bint is_timed

cdef struct Profile:  # of one query
    History history
    History merged  # room for a history with a session
    int32_t* places  # for each item, its place in the history, from 1; or 0
    float* vectors
    int32_t* slots  # for each item, its place among the touched, from 1; or 0
    int32_t* touched
    int32_t* in_row  # room for places in a row of the table
    float* totals  # for each item, its two sums of neighbours; zeros between queries
    float* sums  # the same for each slot, as signals
    float* recent_sums
    float* links  # LINK_WIDTH for each of the first `linked` slots
    Py_ssize_t size, linked


cdef inline Queries read_queries(queries) except *:
    cdef Queries given = Queries(
        <const float*>start_of(queries.tastes), <const int64_t*>start_of(queries.indptr),
        <const int32_t*>start_of(queries.items), <const double*>start_of(queries.times),
        <const float*>start_of(queries.repeats), <const int32_t*>start_of(queries.rows),
        queries.repeats.shape[1], NULL, NULL, NULL, NULL, NULL)
    if queries.spans is not None:
        items, times, weights, kinds = queries.events
        given.spans = <const int64_t*>start_of(queries.spans)
        given.session_items = <const int32_t*>start_of(items)
        given.session_times = <const double*>start_of(times)
        given.session_weights = <const float*>start_of(weights)
        given.session_kinds = <const int8_t*>start_of(kinds)
    return given


cdef inline void gather_history(
    Profile* profile, const Items* items, const Queries* queries, Py_ssize_t query
) noexcept nogil:
    """Sets the profile's history: the stored one, merged by time with the query's session."""
    cdef Py_ssize_t each = queries.each, row = queries.rows[query], k
    cdef Py_ssize_t first = queries.indptr[row], end = queries.indptr[row + 1], stored = first
    cdef Py_ssize_t start = 0, event = 0
    cdef History* history = &profile.history
    cdef bint is_timed = items.unit > 0
    cdef double time, latest_stored
    cdef int32_t item
    cdef float* counts
    if queries.spans:
        start, event = queries.spans[3 * query], queries.spans[3 * query + 1]
        is_timed &= queries.spans[3 * query + 2] != 0
    if start == event:
        history[0] = History(<int32_t*>queries.items + first, <double*>queries.times + first,
                             <float*>queries.counts + first * each, end - first, is_timed)
        for k in range(history.size):
            profile.places[history.items[k]] = k + 1
        return
    history[0] = profile.merged
    history.size, history.is_timed = 0, is_timed
    while event > start or stored < end:
        latest_stored = queries.times[stored] if stored < end else -INFINITY
        # An event with no time is later than all that is stored.
        if event > start and not queries.session_times[event - 1] < latest_stored:
            event -= 1
            item, time = queries.session_items[event], queries.session_times[event]
            k = -1
        else:
            item, time, k = queries.items[stored], latest_stored, stored
            stored += 1
        if not profile.places[item]:
            history.items[history.size] = item
            history.times[history.size] = items.present if isnan(time) else time
            set_zero(history.counts + history.size * each, each)
            history.size += 1
            profile.places[item] = history.size
        if k >= 0:
            memcpy(history.counts + (profile.places[item] - 1) * each, queries.counts + k * each,
                   4 * each)
    for event in range(start, queries.spans[3 * query + 1]):
        counts = history.counts + (profile.places[queries.session_items[event]] - 1) * each
        counts[0] = 1
        counts[1] = logf(expf(counts[1]) + 1)
        counts[2] = logf(expf(counts[2]) + queries.session_weights[event])
        if queries.session_kinds[event] >= 0:
            k = 3 + queries.session_kinds[event]
            counts[k] = logf(expf(counts[k]) + queries.session_weights[event])


cdef inline void describe_tastes(
    Profile* profile, const Items* items, const float* taste
) noexcept nogil:
    """Sets the vectors. `taste` is null where its signal is not needed."""
    cdef Py_ssize_t width = items.width, count = min(profile.history.size, items.remembered), k
    cdef const int32_t* history = profile.history.items
    cdef float* vectors = profile.vectors
    cdef float* recent = vectors + width
    cdef float* lasting = vectors + 2 * width
    cdef const float* source
    cdef double variance = 0, recent_total = 0, lasting_total = 0
    for k in range(count):
        prefetch_vector[float](items.sources + history[k] * width, width)
        prefetch_vector[int64_t](items.table_indptr + history[k], 1)
        recent_total += items.recent[k]
        lasting_total += items.lasting[k]
    set_zero(vectors, <int>VECTORS * width)
    if taste:
        for k in range(width):
            variance += taste[k] * dot[float](taste, items.covariance + k * width, width)
        set_scaled[float](1 / sqrt(variance) if variance > 1e-24 else 0, taste, width, vectors)
    for k in range(count):
        source = items.sources + history[k] * width
        add_scaled[float](items.recent[k] / recent_total, source, recent, width, recent)
        add_scaled[float](items.lasting[k] / lasting_total, source, lasting, width, lasting)
    if count and items.unit:
        memcpy(vectors + 3 * width, items.sources + history[0] * width, 4 * width)


cdef inline void touch(Profile* profile, const int32_t* items, Py_ssize_t count) noexcept nogil:
    """Gives a slot to each of these items that has none. Id -1 is passed over."""
    cdef Py_ssize_t size = profile.size, k
    cdef int32_t slot
    for k in range(count):
        if items[k] >= 0:
            slot = profile.slots[items[k]]
            profile.touched[size] = items[k]
            profile.slots[items[k]] = slot + size * (slot == 0)
            size += slot == 0
    profile.size = size


cdef inline void fetch_row(const Items* items, int32_t item, bint with_links) noexcept nogil:
    cdef Py_ssize_t first = items.table_indptr[item], end = items.table_indptr[item + 1], e
    prefetch_row(items.table_items + first, items.table_values + first, end - first)
    for e in range(3 * first, 3 * min(end, first + 256) if with_links else 0, 128):
        prefetch_vector[uint16_t](items.transitions + e, 128)


cdef inline void describe_neighbours(
    Profile* profile, const Items* items, bint with_links, const int32_t* only, Py_ssize_t listed
) noexcept nogil:
    """Adds up the table's rows for the history's items. With `only`, just for so many items."""
    cdef Py_ssize_t count = min(profile.history.size, items.remembered), place, k, e, first, size
    cdef Py_ssize_t linked = min(count, items.linked) if with_links and items.transitions else 0
    cdef const int32_t* history = profile.history.items
    cdef const int32_t* neighbours = items.table_items
    cdef float* totals = profile.totals
    cdef double recent_total = 0
    cdef float even = 1.0 / max(count, 1), recent
    cdef Py_ssize_t slot
    for place in range(count):
        recent_total += items.recent[place]
    for place in range(min(count, 2)):
        fetch_row(items, history[place], place < linked)
    if only:
        touch(profile, only, listed)
    for place in range(count):
        if place + 2 < count:
            fetch_row(items, history[place + 2], place + 2 < linked)
        first, recent = items.table_indptr[history[place]], items.recent[place] / recent_total
        size = items.table_indptr[history[place] + 1] - first
        if not only:
            profile.size = add_row(neighbours + first, items.table_values + first, size, even,
                                   recent, totals, profile.touched, profile.size)
        if place < linked:
            profile.linked = profile.size
        size = min(size, items.count) if only else 0
        for k in range(list_slotted(neighbours + first, size, profile.slots, profile.in_row)):
            e = first + profile.in_row[k]
            slot = profile.slots[neighbours[e]]
            profile.sums[slot] += even * items.table_values[e]
            profile.recent_sums[slot] += recent * items.table_values[e]
            if place < linked:
                add_link(items.transitions + 3 * e, place == 0, recent,
                         profile.links + <int>LINK_WIDTH * slot)
    for slot in range(1, 0 if only else profile.size):
        profile.slots[profile.touched[slot]] = slot
        e = 2 * <Py_ssize_t>profile.touched[slot]
        profile.sums[slot], profile.recent_sums[slot] = totals[e], totals[e + 1]
        totals[e] = totals[e + 1] = 0
    for place in range(0 if only else linked):
        recent = items.recent[place] / recent_total
        for e in range(items.table_indptr[history[place]], items.table_indptr[history[place] + 1]):
            add_link(items.transitions + 3 * e, place == 0, recent,
                     profile.links + <int>LINK_WIDTH * profile.slots[neighbours[e]])
    set_log1p(items.gain, padded(profile.size), profile.sums)
    set_log1p(items.gain, padded(profile.size), profile.recent_sums)
    set_log1p(items.gain, padded(<int>LINK_WIDTH * profile.linked), profile.links)


cdef inline bint shortlists_any(
    Profile* profile, const Items* items, const int32_t* favourites, Py_ssize_t favourite_count,
    const int32_t* targets, Py_ssize_t count,
) noexcept nogil:
    """Whether any target would get a slot, which is far quicker to tell than its score."""
    cdef const History* history = &profile.history
    cdef Py_ssize_t place, first, size, rows = min(history.size, items.remembered)
    touch(profile, targets, count)
    cdef bint is_there = (
        list_slotted(history.items, history.size, profile.slots, profile.in_row)
        or list_slotted(favourites, favourite_count, profile.slots, profile.in_row))
    for place in range(0 if is_there else min(rows, 10)):
        prefetch_vector[int32_t](items.table_items + items.table_indptr[history.items[place]], 64)
    for place in range(0 if is_there else rows):
        first = items.table_indptr[history.items[place]]
        size = items.table_indptr[history.items[place] + 1] - first
        is_there = list_slotted(items.table_items + first, size, profile.slots, profile.in_row)
        if is_there:
            break
    for place in range(1, profile.size):
        profile.slots[profile.touched[place]] = 0
    profile.size = 1
    return is_there


cdef inline void clear(Profile* profile) noexcept nogil:
    """Leaves the profile ready for another query, in a time that does not follow the catalogue."""
    cdef Py_ssize_t k
    for k in range(1, profile.size):
        profile.slots[profile.touched[k]] = 0
    for k in range(profile.history.size):
        profile.places[profile.history.items[k]] = 0
    set_zero(profile.sums, padded(profile.size))
    set_zero(profile.recent_sums, padded(profile.size))
    set_zero(profile.links, <int>LINK_WIDTH * profile.linked)
    profile.size, profile.linked, profile.history.size = 1, 0, 0


cdef inline void set_recency(
    const History* history, const Items* items, Py_ssize_t place, float* out
) noexcept nogil:
    """The signals from IS_LAST to BY_TIME, of the item at that place in the history."""
    out[0] = out[1] = out[2] = 0
    if items.unit:
        out[0], out[1] = place == 0, 1 / <float>(1 + place)
    if history.is_timed:
        out[2] = items.unit / (items.unit + 1000 * (history.times[0] - history.times[place]))


cdef inline void set_signals(
    const Profile* profile, const Items* items, Py_ssize_t each, int32_t item, float* out
) noexcept nogil:
    """All signals of one item."""
    cdef Py_ssize_t width = items.width, slot = profile.slots[item], k
    cdef Py_ssize_t place = profile.places[item] - 1
    set_likenesses(profile.vectors, items.directions + item * width, width, out)
    out[<int>TASTE] *= items.lengths[item]
    out[<int>NEIGHBOURS] = profile.sums[slot]
    out[<int>RECENT_NEIGHBOURS] = profile.recent_sums[slot]
    # Slot 0 is never touched, and so holds zeros.
    memcpy(out + <int>LINKS, profile.links + <int>LINK_WIDTH * slot * (slot < profile.linked),
           4 * <int>LINK_COLUMNS)
    if place >= 0:
        set_recency(&profile.history, items, place, out + <int>IS_LAST)
        memcpy(out + <int>COUNTS, profile.history.counts + place * each, 4 * each)
    else:
        set_zero(out + <int>IS_LAST, 3 + each)
    for k in range(items.signal_count):
        out[<int>COUNTS + each + k] = items.signals[item * items.signal_count + k]


cdef inline Py_ssize_t context_size(const Items* items, Py_ssize_t each) noexcept nogil:
    return <int>OF_QUERY + each + 2 * items.signal_count


cdef inline float log_span(const Items* items, double span) noexcept nogil:
    return log1pf(min(max(span / items.unit, 0), 100) * 1e5)


cdef inline void set_context(
    const Profile* profile, const Items* items, Py_ssize_t each, float* out
) noexcept nogil:
    """What holds for all items of a query, in the order of hybrid/signals/context.py."""
    cdef const History* history = &profile.history
    cdef Py_ssize_t size = history.size, count = items.signal_count, place, k
    cdef Py_ssize_t averaged = min(size, <int>AVERAGED)
    cdef float* of_last = out + <int>OF_QUERY + each
    set_zero(out, context_size(items, each))
    if not size:
        return
    out[0] = logf(size)
    if history.is_timed:
        out[2] = 1
        out[3] = log_span(items, items.present - history.times[0])
        out[4] = log_span(items, history.times[0] - history.times[min(1, size - 1)])
        out[5] = log_span(items, history.times[0] - history.times[size - 1])
    memcpy(out + <int>OF_QUERY, history.counts, 4 * each)
    memcpy(of_last, items.signals + history.items[0] * count, 4 * count)
    for place in range(averaged):
        out[1] += history.counts[place * each + 1] / averaged
        for k in range(count):
            of_last[count + k] += items.signals[history.items[place] * count + k] / averaged
