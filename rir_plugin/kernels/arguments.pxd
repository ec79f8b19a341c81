# Reads the tuples of arguments.py into structs. The caller's arrays outlive the call, so the
# structs can point into them.

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t

from .primitives cimport real


cdef extern from "simd/arguments.h" nogil:
    cdef cppclass RowBlock[T]:
        const int64_t* indptr
        const int32_t* indices
        const T* values
        int64_t count, longest

    cdef cppclass Fixed[T]:
        const T* factors
        const T* weights
        const T* spectrum
        const T* total
        double weight
        int64_t factor_count

    cdef cppclass UserResults[T]:
        T* statistics
        T* matrices
        double* losses

cdef enum:  # Method
    STAY, EXACT, COORDINATES, GRADIENTS

cdef enum:  # Statistic
    POSITIVE_WEIGHT, POSITIVE_TARGET, NEGATIVE_WEIGHT, NEGATIVE_TARGET, STATISTICS

cdef struct Plan:
    int method
    int steps  # of conjugate gradients, at most
    double tolerance  # relative error at which they stop early
    double reduction  # or the share of their first error that may be left

cdef struct Objective:
    double rir_weight
    double user_regularization
    double margin
    Py_ssize_t pair_block

cdef struct UserWeights:  # USER_WEIGHTS
    double positives
    double negatives
    double pair
    double negative_pair


cdef inline void* start_of(array) except? NULL:
    """Far quicker than a typed view, where a whole call takes microseconds. None gives NULL."""
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef void* start = view.buf
    PyBuffer_Release(&view)
    return start


cdef inline Plan read_plan(plan) except *:
    return Plan(plan.method, plan.steps, plan.tolerance, 0)


cdef inline Objective read_objective(objective) except *:
    return Objective(objective.rir_weight, objective.user_regularization, objective.margin,
                     objective.pair_block)


cdef inline const real* vector_start(const real[::1] vector) noexcept nogil:
    if vector is None:
        return NULL
    return &vector[0]


cdef inline const real* matrix_start(const real[:, ::1] matrix) noexcept nogil:
    if matrix is None:
        return NULL
    return &matrix[0, 0]


cdef inline const real* offset(const real* values, Py_ssize_t first) noexcept nogil:
    """Into an array that may be missing."""
    if values == NULL:
        return NULL
    return values + first


cdef inline int read_rows(RowBlock[real]& out, rows) except -1:
    cdef const int64_t[::1] indptr = rows.indptr
    cdef const int32_t[::1] indices = rows.indices
    cdef const real[::1] values = rows.values
    cdef Py_ssize_t r
    out.indptr, out.indices, out.values = &indptr[0], &indices[0], vector_start(values)
    out.count, out.longest = indptr.shape[0] - 1, 0
    with nogil:
        for r in range(out.count):
            out.longest = max(out.longest, indptr[r + 1] - indptr[r])
    return 0


cdef inline int read_fixed(Fixed[real]& out, fixed, bint of_users) except -1:
    cdef const real[:, ::1] factors = fixed.factors
    cdef const real[:, ::1] statistics = fixed.weights if of_users else None
    cdef const real[::1] negative_weights = None if of_users else fixed.weights
    cdef const real[::1] spectrum = fixed.basis.spectrum
    cdef const real[::1] total = fixed.basis.total
    out.factors, out.spectrum, out.total = &factors[0, 0], &spectrum[0], &total[0]
    out.weights = matrix_start(statistics) if of_users else vector_start(negative_weights)
    out.weight, out.factor_count = fixed.basis.weight, fixed.basis.factors
    return 0


cdef inline int read_user_results(UserResults[real]& out, results) except -1:
    cdef real[:, ::1] statistics = results.statistics
    cdef real[:, :, ::1] matrices = results.matrices
    cdef double[::1] losses = results.losses
    out.statistics = &statistics[0, 0]
    out.matrices = <real*>NULL if matrices is None else &matrices[0, 0, 0]
    out.losses = <double*>NULL if losses is None else &losses[0]
    return 0
