"""Counts the items that lie near each other in users' sequences."""

from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport nth_element, sort
from libcpp.utility cimport pair

from .primitives cimport Scratch

ctypedef pair[float, int32_t] Entry  # minus the value, so that the best and lowest id sorts first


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


def best_neighbours(
    sequences, const float[::1] nearness, Py_ssize_t first, const float[::1] row_scales,
    const float[::1] column_scales, Py_ssize_t kept, int64_t[::1] counts, int32_t[::1] neighbours,
    float[::1] values,
):
    """Writes the best entries of some rows one after another, and returns how many there are.

    Args:
        sequences: In, Sequences.
        nearness: In, as for `add_totals`. All but the middle one are above 0.
        first: In: the first row's item.
        row_scales: In, float32 [items].
        column_scales: In, float32 [items].
        kept: In: the most entries in a row.
        counts: Out, int64 [rows].
        neighbours: Out, int32 [enough], increasing within a row.
        values: Out, float32 [enough].
    """
    cdef const int64_t[::1] indptr = sequences.indptr
    cdef const int32_t[::1] items = sequences.items
    cdef const int32_t[::1] owners = sequences.owners
    cdef const int64_t[::1] starts = sequences.item_starts
    cdef const int64_t[::1] places = sequences.places
    cdef const float[::1] shares = sequences.shares
    cdef float share
    cdef Py_ssize_t item, e, at, other, size, k, written = 0, window = nearness.shape[0] // 2
    cdef Scratch scratch
    cdef double* sums = <double*>scratch.take(row_scales.shape[0], sizeof(double))
    cdef int32_t* touched = <int32_t*>scratch.take(row_scales.shape[0] + 1, sizeof(int32_t))
    cdef Entry* entries = <Entry*>scratch.take(row_scales.shape[0], sizeof(Entry))
    with nogil:
        for item in range(first, first + counts.shape[0]):
            size = 0
            for e in range(starts[item], starts[item + 1]):
                at = places[e]
                share = shares[owners[at]]
                for other in range(max(at - window, indptr[owners[at]]),
                                   min(at + window + 1, indptr[owners[at] + 1])):
                    touched[size] = items[other]
                    size += (sums[items[other]] == 0) & (items[other] != item)
                    sums[items[other]] += share * nearness[window + other - at]
            sums[item] = 0
            for k in range(size):
                entries[k] = Entry(-sums[touched[k]] * column_scales[touched[k]], touched[k])
            if size > kept:
                nth_element(entries, entries + kept, entries + size)
            counts[item - first] = min(size, kept)
            for k in range(min(size, kept)):
                neighbours[written + k] = entries[k].second
            sort(&neighbours[written], &neighbours[written] + min(size, kept))
            for k in range(written, written + min(size, kept)):
                values[k] = sums[neighbours[k]] * column_scales[neighbours[k]] * row_scales[item]
            written += min(size, kept)
            for k in range(size):
                sums[touched[k]] = 0
    return written
