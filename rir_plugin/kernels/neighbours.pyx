"""Counts the items that lie near each other in users' sequences."""

from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t
from libc.string cimport memset

from .primitives cimport Scratch


cdef extern from "simd/selection.h" nogil:
    uint64_t key_of(float value, int32_t item)
    void select_least(uint64_t* keys, Py_ssize_t count, Py_ssize_t wanted)
    void sort_ids(int32_t* ids, Py_ssize_t count, Py_ssize_t end, int32_t* spare)


cdef extern from * nogil:
    """
    static inline void add_four(float scale, const float* __restrict four, float* __restrict sums) {
        for (int k = 0; k < 4; ++k) sums[k] += scale * four[k];
    }
    """
    void add_four(float scale, const float* four, float* sums)
    void __builtin_prefetch(const void* address)


cdef inline void fetch_ahead(
    const int64_t* places, Py_ssize_t event, Py_ssize_t count, const int32_t* items,
    const int32_t* owners, const int64_t* indptr, const float* shares,
) noexcept nogil:
    """An item's events lie far apart, and waiting for them would take most of the time."""
    if event + 8 < count:
        __builtin_prefetch(items + max(places[event + 8] - 8, 0))
        __builtin_prefetch(items + min(places[event + 8] + 8, count))
        __builtin_prefetch(owners + places[event + 8])
        __builtin_prefetch(indptr + owners[places[event + 4]])
        __builtin_prefetch(shares + owners[places[event + 4]])


def add_totals(sequences, const float[::1] nearness, double[::1] outgoing, double[::1] incoming):
    """Adds up the table's rows and columns.

    Args:
        sequences: In, Sequences.
        nearness: In, float32 [2 * window + 1]: the weight of an item by its offset, from -window.
        outgoing: In and out, float64 [items].
        incoming: In and out, float64 [items].
    """
    cdef const int64_t[::1] indptr = sequences.indptr
    cdef const int32_t[::1] items = sequences.items
    cdef const float[::1] shares = sequences.shares
    cdef Py_ssize_t user, at, other, window = nearness.shape[0] // 2
    cdef double leaving, arriving
    with nogil:
        for user in range(indptr.shape[0] - 1):
            for at in range(indptr[user], indptr[user + 1]):
                leaving = arriving = 0
                for other in range(max(at - window, indptr[user]),
                                   min(at + window + 1, indptr[user + 1])):
                    if items[other] != items[at]:
                        leaving += nearness[window + other - at]
                        arriving += nearness[window + at - other]
                outgoing[items[at]] += shares[user] * leaving
                incoming[items[at]] += shares[user] * arriving


def count_habits(sequences, const double[::1] times, double[:, ::1] habits):
    """Counts what the order of events says of each item.

    Args:
        sequences: In, Sequences.
        times: In, float64 [events]: those of the sequences' events.
        habits: Out, float64 [items, 6], as in hybrid/habits.py; zeros at first.
    """
    cdef const int64_t[::1] indptr = sequences.indptr
    cdef const int32_t[::1] items = sequences.items
    cdef Scratch scratch
    cdef int32_t* last_users = <int32_t*>scratch.take(habits.shape[0], 4)  # from 1
    cdef Py_ssize_t user, at
    cdef double* row
    with nogil:
        for user in range(indptr.shape[0] - 1):
            for at in range(indptr[user], indptr[user + 1]):
                __builtin_prefetch(&habits[items[min(at + 16, items.shape[0] - 1)], 0])
                row = &habits[items[at], 0]
                row[0] = min(row[0], times[at]) if row[1] else times[at]
                row[1] += 1
                row[2] += last_users[items[at]] != user + 1
                row[3] += at > indptr[user] and items[at - 1] == items[at]
                row[4] += at == indptr[user]
                row[5] += at + 1 == indptr[user + 1]
                last_users[items[at]] = user + 1


def best_neighbours(
    sequences, const float[:, ::1] by_offset, Py_ssize_t first, const float[::1] row_scales,
    const float[::1] column_scales, Py_ssize_t kept, int64_t[::1] counts, int32_t[::1] neighbours,
    float[::1] values, uint16_t[:, ::1] shares,
):
    """Writes the best entries of some rows one after another, and returns how many there are.

    Args:
        sequences: In, Sequences.
        by_offset: In, float32 [2 * window + 1, 4]: by an item's offset, from -window, its nearness
            and its weight in three kinds of transition. The nearness is 0 only in the middle.
        first: In: the first row's item.
        row_scales: In, float32 [items]; 0 for a row that is to stay empty.
        column_scales: In, float32 [items].
        kept: In: the most entries in a row.
        counts: Out, int64 [rows].
        neighbours: Out, int32 [enough], increasing within a row.
        values: Out, float32 [enough].
        shares: Out, uint16 [enough, 3]: of 65535, among its row's transitions of each kind and
            three more.
    """
    cdef const int64_t[::1] indptr = sequences.indptr
    cdef const int32_t[::1] items = sequences.items
    cdef const int32_t[::1] owners = sequences.owners
    cdef const int64_t[::1] starts = sequences.item_starts
    cdef const int64_t[::1] places = sequences.places
    cdef const float[::1] of_users = sequences.shares
    cdef Py_ssize_t item, e, at, other, size, k, kind, written = 0
    cdef Py_ssize_t window = by_offset.shape[0] // 2
    cdef Scratch scratch
    cdef float* sums = <float*>scratch.take(row_scales.shape[0], 4 * sizeof(float))
    cdef int32_t* touched = <int32_t*>scratch.take(row_scales.shape[0] + 1, sizeof(int32_t))
    cdef uint64_t* keys = <uint64_t*>scratch.take(row_scales.shape[0], 8)
    cdef float* of_item
    cdef float share
    cdef double totals[4]
    with nogil:
        for item in range(first, first + counts.shape[0]):
            size = 0
            sums[4 * item] = 1  # so that it is never listed as its own neighbour
            for e in range(starts[item], starts[item + 1] if row_scales[item] else 0):
                at = places[e]
                fetch_ahead(&places[0], e, places.shape[0], &items[0], &owners[0], &indptr[0],
                            &of_users[0])
                share = of_users[owners[at]]
                for other in range(max(at - window, indptr[owners[at]]),
                                   min(at + window + 1, indptr[owners[at] + 1])):
                    touched[size], of_item = items[other], sums + 4 * <Py_ssize_t>items[other]
                    size += of_item[0] == 0
                    add_four(share, &by_offset[window + other - at, 0], of_item)
            memset(sums + 4 * item, 0, 4 * sizeof(float))
            totals[1] = totals[2] = totals[3] = 3
            for k in range(size):
                of_item = sums + 4 * <Py_ssize_t>touched[k]
                keys[k] = key_of(of_item[0] * column_scales[touched[k]], touched[k])
                for kind in range(1, 4):
                    totals[kind] += of_item[kind]
            select_least(keys, size, kept)
            counts[item - first] = min(size, kept)
            for k in range(min(size, kept)):
                neighbours[written + k] = <int32_t>keys[k]
            sort_ids(&neighbours[written], min(size, kept), row_scales.shape[0], <int32_t*>keys)
            for kind in range(1, 4):
                totals[kind] = 65535 / totals[kind]
            for k in range(written, written + min(size, kept)):
                of_item = sums + 4 * <Py_ssize_t>neighbours[k]
                values[k] = of_item[0] * column_scales[neighbours[k]] * row_scales[item]
                for kind in range(3):
                    shares[k, kind] = <uint16_t>(of_item[kind + 1] * totals[kind + 1] + 0.5)
            written += min(size, kept)
            for k in range(size):
                memset(sums + 4 * <Py_ssize_t>touched[k], 0, 4 * sizeof(float))
    return written
