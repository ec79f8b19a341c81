"""The derivatives of LambdaRank's loss in the weights of a linear score."""

from libc.stdint cimport uint8_t

from .arguments cimport start_of


cdef extern from "simd/lambdarank.h" nogil:
    cdef struct RankedLists:
        const float* signals
        const uint8_t* real
        const uint8_t* hits
        const double* ideals
        Py_ssize_t count, candidates, width

    void add_list_derivatives(
        const RankedLists& lists, const float* weights, const float* worth, bint with_hessian,
        float* sums) except +


def add_derivatives(lists, const float[::1] weights, const float[::1] worth, bint with_hessian,
                    float[:, ::1] sums):
    """Adds up the gradient and the Hessian over some lists.

    Args:
        lists: In, Lists (hybrid/weights.py).
        weights: In, float32 [signals].
        worth: In, float32 [candidates or more]: of each place in a list.
        with_hessian: In.
        sums: In and out, float32 [1 + signals, padded signals]: the gradient, and then a matrix
            whose symmetric part is the Hessian.
    """
    count, candidates, width = lists.signals.shape
    cdef RankedLists given = RankedLists(
        <const float*>start_of(lists.signals), <const uint8_t*>start_of(lists.real),
        <const uint8_t*>start_of(lists.hits), <const double*>start_of(lists.ideals), count,
        candidates, width)
    with nogil:
        add_list_derivatives(given, &weights[0], &worth[0], with_hessian, &sums[0, 0])
