"""The largest entries of a product of sparse matrices, for the baselines."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from .heap cimport replace_worst, sort_heap
from .primitives cimport Scratch


def best_of_product(left, right, excluded, divisors, const int32_t[::1] fillers,
                    Py_ssize_t columns, int32_t[:, ::1] ids, float[:, ::1] scores):
    """Finds the largest entries of each row of `left @ right`. The lower id wins a tie.

    Args:
        left: In, RowBlock with float32 values.
        right: In, RowBlock with float32 values.
        excluded: In, RowBlock with each row's columns to leave out.
        divisors: In: float32 [rows], float32 [columns] and a number. An entry is divided by its
            row's times its column's, plus the number. Or None.
        fillers: In, int32 [any]: columns that fill a short row, with the scores -1, -2 and so on.
        columns: In: of `right`.
        ids: Out, int32 [rows, wanted], best first; -1 where the columns ran out.
        scores: Out, float32 [rows, wanted]; minus infinity there.
    """
    cdef const int64_t[::1] indptr = left.indptr, starts = right.indptr, skips = excluded.indptr
    cdef const int32_t[::1] sources = left.indices, items = right.indices
    cdef const int32_t[::1] skipped = excluded.indices
    cdef const float[::1] weights = left.values, values = right.values
    cdef const float[::1] of_rows, of_columns
    cdef float weight, score, shrinkage = 0
    cdef bint is_divided = divisors is not None
    if is_divided:
        of_rows, of_columns, shrinkage = divisors
    cdef Scratch scratch
    cdef float* sums = <float*>scratch.take(columns, 4)
    cdef int32_t* last_row = <int32_t*>scratch.take(columns, 4)  # that touched each column, from 1
    cdef int32_t* touched = <int32_t*>scratch.take(columns + 1, 4)
    cdef Py_ssize_t wanted = ids.shape[1], row, e, k, size, barred
    cdef int32_t item
    with nogil:
        for row in range(ids.shape[0]):
            barred = size = skips[row + 1] - skips[row]
            for k in range(barred):
                touched[k] = skipped[skips[row] + k]
                last_row[touched[k]] = row + 1
            for e in range(indptr[row], indptr[row + 1]):
                weight = weights[e]
                for k in range(starts[sources[e]], starts[sources[e] + 1]):
                    item = touched[size] = items[k]
                    size += last_row[item] != row + 1
                    last_row[item] = row + 1
                    sums[item] += weight * values[k]
            for k in range(wanted):
                ids[row, k], scores[row, k] = -1, -INFINITY
            for k in range(barred, size):
                item, score = touched[k], sums[touched[k]]
                if is_divided:
                    score /= of_rows[row] * of_columns[item] + shrinkage
                if score > scores[row, 0] or score == scores[row, 0] and item < ids[row, 0]:
                    replace_worst(&scores[row, 0], &ids[row, 0], wanted, score, item)
            sort_heap(&scores[row, 0], &ids[row, 0], wanted)
            for k in range(size):
                sums[touched[k]] = 0
            size, k = size - barred, 0
            while size < wanted and k < fillers.shape[0]:
                if last_row[fillers[k]] != row + 1:
                    ids[row, size], scores[row, size] = fillers[k], -1 - k
                    size += 1
                k += 1
