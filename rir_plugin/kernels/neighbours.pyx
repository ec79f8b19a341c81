"""Counts the items that lie near each other in users' sequences."""

from libc.stdint cimport int32_t, int64_t, uint16_t

from .arguments cimport start_of
from .primitives cimport Scratch


cdef extern from "simd/neighbours.h" nogil:
    cdef struct Place:
        int32_t at
        uint16_t before, after

    cdef struct Counting:
        const int32_t* items
        const Place* places
        Py_ssize_t place_count, item_count, window, kept
        float pairs
        const float* by_offset
        const float* column_scales

    float share_of(Place place, Py_ssize_t window, float pairs)
    Py_ssize_t write_rows(
        const Counting& job, const int64_t* item_starts, const float* row_scales, Py_ssize_t first,
        Py_ssize_t count, int64_t* counts, int32_t* ids, float* values, uint16_t* shares) except +
    void __builtin_prefetch(const void* address)


def place_events(const int64_t[::1] indptr, const int32_t[::1] items, int64_t[::1] cursors, places):
    """Lists the places of each item's events, in their order.

    Args:
        indptr: In, int64 [users + 1].
        items: In, int32 [events].
        cursors: In and out, int64 [items]: where each item's next place goes.
        places: Out, uint64 [events], as simd/neighbours.h packs them.
    """
    cdef Place* out = <Place*>start_of(places)
    cdef Py_ssize_t user, at, last = items.shape[0] - 1
    with nogil:
        for user in range(indptr.shape[0] - 1):
            for at in range(indptr[user], indptr[user + 1]):
                __builtin_prefetch(&cursors[items[min(at + 48, last)]])
                __builtin_prefetch(out + cursors[items[min(at + 24, last)]])
                out[cursors[items[at]]] = Place(
                    at, min(at - indptr[user], 65535), min(indptr[user + 1] - 1 - at, 65535))
                cursors[items[at]] += 1


def set_totals(sequences, const float[:, ::1] by_offset, Py_ssize_t first, double[:, ::1] totals):
    """Adds up some rows of the whole table, and the same columns.

    Args:
        sequences: In, Sequences.
        by_offset: In, as for `best_neighbours`.
        first: In: the first row's item.
        totals: Out, float64 [rows, 3]: the row's sum, the column's, and the most entries that the
            row can have.
    """
    cdef const int64_t[::1] starts = sequences.item_starts
    cdef const Place* places = <const Place*>start_of(sequences.places)
    cdef Py_ssize_t window = by_offset.shape[0] // 2, row, e, later, gap, before, after, end, most
    cdef float pairs = sequences.pairs
    cdef double leaving, arriving, share, of_itself
    cdef Scratch scratch
    cdef double* ahead = <double*>scratch.take(2 * (window + 1), 8)  # the nearness up to each gap
    cdef double* behind = ahead + window + 1
    with nogil:
        for gap in range(1, window + 1):
            ahead[gap] = ahead[gap - 1] + by_offset[window + gap, 0]
            behind[gap] = behind[gap - 1] + by_offset[window - gap, 0]
        for row in range(totals.shape[0]):
            leaving, arriving, most, end = 0, 0, 0, starts[first + row + 1]
            for e in range(starts[first + row], end):
                before, after = min(places[e].before, window), min(places[e].after, window)
                of_itself, later = 0, e + 1
                while later < end and places[later].at - places[e].at <= after:
                    gap = places[later].at - places[e].at
                    of_itself += <double>by_offset[window + gap, 0] + by_offset[window - gap, 0]
                    later += 1
                share = share_of(places[e], window, pairs)
                leaving += share * (ahead[after] + behind[before] - of_itself)
                arriving += share * (behind[after] + ahead[before] - of_itself)
                most += before + after
            totals[row, 0], totals[row, 1], totals[row, 2] = leaving, arriving, most


def count_habits(log, double[:, ::1] habits):
    """Counts what the order of events says of each item.

    Args:
        log: In, UserLog.
        habits: Out, float64 [items, 6], as in hybrid/habits.py; zeros at first.
    """
    cdef const int64_t[::1] indptr = log.indptr
    cdef const int32_t[::1] items = log.items
    cdef const double[::1] times = log.times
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
    const float[::1] column_scales, Py_ssize_t kept, int64_t[::1] counts, entries,
):
    """Writes the best entries of some rows one after another, and returns how many there are.

    Args:
        sequences: In, Sequences.
        by_offset: In, float32 [2 * window + 1, 4]: by an item's offset, from -window, its nearness
            and its weight in three kinds of transition. The nearness is 0 only in the middle.
        first: In: the first row's item.
        row_scales: In, float32 [items]; 0 for a row that is to stay empty.
        column_scales: In, float32 [items].
        kept: In: the most entries in a row. The lower id wins a tie.
        counts: Out, int64 [rows].
        entries: Out: the neighbours as int32 [enough], in no order within a row; their float32
            values; and perhaps uint16 [enough, 3]: shares of 65535, among the row's transitions of
            each kind and three more.
    """
    cdef Counting job = Counting(
        <const int32_t*>start_of(sequences.items), <const Place*>start_of(sequences.places),
        len(sequences.places), column_scales.shape[0], by_offset.shape[0] // 2, kept,
        sequences.pairs, &by_offset[0, 0], &column_scales[0])
    cdef const int64_t* starts = <const int64_t*>start_of(sequences.item_starts)
    cdef int32_t* ids = <int32_t*>start_of(entries[0])
    cdef float* values = <float*>start_of(entries[1])
    cdef uint16_t* shares = <uint16_t*>start_of(entries[2] if len(entries) > 2 else None)
    cdef Py_ssize_t written
    with nogil:
        written = write_rows(job, starts, &row_scales[0], first, counts.shape[0], &counts[0], ids,
                             values, shares)
    return written
