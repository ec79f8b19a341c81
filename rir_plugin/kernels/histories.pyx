"""Loops over a log's events: each user's distinct items, and each item's decayed count."""

from libc.math cimport INFINITY, exp2
from libc.stdint cimport int8_t, int32_t, int64_t

from .primitives cimport Scratch


def merge_events(
    log, const float[::1] weights, Py_ssize_t item_count, int64_t[::1] indptr, int32_t[::1] items,
    double[::1] times, float[:, ::1] counts,
):
    """Lists each user's items, the latest first, with their last times and their counts.

    Args:
        log: In, UserLog.
        weights: In, float32 [events]: what is left of each in a decayed count.
        item_count: In: above every item.
        indptr: Out, int64 [users + 1].
        items: Out, int32 [enough].
        times: Out, float64 [enough].
        counts: Out, float32 [enough, 2 + kinds], zeros at first: events, those decayed, and so by
            kind.
    """
    cdef const int64_t[::1] starts = log.indptr
    cdef const int32_t[::1] logged = log.items
    cdef const double[::1] moments = log.times
    cdef const int8_t[::1] kinds = log.kinds
    cdef Scratch scratch
    cdef int32_t* entries = <int32_t*>scratch.take(item_count, 4)  # each item's latest, from 1
    cdef Py_ssize_t user, event, entry, size = 0
    with nogil:
        indptr[0] = 0
        for user in range(starts.shape[0] - 1):
            for event in range(starts[user + 1] - 1, starts[user] - 1, -1):
                if entries[logged[event]] <= indptr[user]:
                    items[size], times[size] = logged[event], moments[event]
                    size += 1
                    entries[logged[event]] = size
                entry = entries[logged[event]] - 1
                counts[entry, 0] += 1
                counts[entry, 1] += weights[event]
                if 0 <= kinds[event] < counts.shape[1] - 2:
                    counts[entry, 2 + kinds[event]] += weights[event]
            indptr[user + 1] = size


def find_entries(log, rows, int32_t[::1] entries):
    """Finds each event's pair among the entries of a matrix; -1 for one that it lacks.

    Args:
        log: In, UserLog.
        rows: In, Rows, with one for each user.
        entries: Out, int32 [events].
    """
    cdef const int64_t[::1] starts = log.indptr, indptr = rows.indptr
    cdef const int32_t[::1] logged = log.items, indices = rows.indices
    cdef Scratch scratch
    cdef int32_t* latest = <int32_t*>scratch.take(rows.columns, 4)  # each item's entry, from 1
    cdef Py_ssize_t user, k
    with nogil:
        for user in range(starts.shape[0] - 1):
            for k in range(indptr[user], indptr[user + 1]):
                latest[indices[k]] = k + 1
            for k in range(starts[user], starts[user + 1]):
                entries[k] = latest[logged[k]] - 1 if latest[logged[k]] > indptr[user] else -1


def add_decayed(const int32_t[:] items, const double[:] times, const double[:] counts,
                double present, double half_life, double[::1] sums):
    """Adds to each item what is left at present of its counts. Later ones are passed over.

    Args:
        items: In, int32 [counts].
        times: In, float64 [counts].
        counts: In, float64 [counts].
        present: In.
        half_life: In: in the unit of the times; 0 for no decay.
        sums: In and out, float64 [items].
    """
    cdef Py_ssize_t k
    cdef double rate = 1 / half_life if half_life else 0
    with nogil:
        for k in range(items.shape[0]):
            if -INFINITY < times[k] <= present:
                sums[items[k]] += counts[k] * exp2((times[k] - present) * rate)
