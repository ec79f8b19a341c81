"""An epoch's work on float32 factors, through 16-bit integers. Call it only if AVAILABLE.

`span` is the width, rounded up to a multiple of 32.
"""

from libc.stdint cimport int16_t, int32_t, int64_t

from .arguments cimport start_of
from .primitives cimport PANEL, Scratch, pack_row


cdef extern from "simd/pool.h" nogil:
    cdef cppclass Board:
        int helpers
        int vacancies()
        void excuse()
        void serve()


cdef extern from "simd/quantised_dense.h" nogil:
    const bint HAS_PAIR_PRODUCTS
    const float FULL

    cdef struct Strided:
        const float* values
        Py_ssize_t stride

    Py_ssize_t quantised_width(Py_ssize_t width)
    void pack_rotation(const float* rotation, Py_ssize_t width, int16_t* out)
    void quantised_moments(
        Board& board, const float* rows, Py_ssize_t count, Py_ssize_t width, Py_ssize_t part_size,
        Strided gram_weights, Strided total_weights, float* grams, double* totals, float* longest
    ) except +
    void quantised_rotate_rows(
        Board& board, float* rows, Py_ssize_t count, Py_ssize_t width, const int16_t* rotation,
        const float* exactly, int16_t* copy, float unit
    ) except +


cdef extern from "simd/eigen.h" nogil:
    bint quantised_basis(
        Board& board, const float* grams, const double* totals, Py_ssize_t parts, Py_ssize_t size,
        bint in_integers, float* rotation, float* spectrum, float* total,
    ) except +


cdef extern from "simd/logit_side.h" nogil:
    cdef struct Sweep:
        float* factors
        const int64_t* indptr
        const int32_t* ids
        const float* confidences
        Py_ssize_t rows, longest, width
        const float* fixed
        const float* spectrum
        const float* total
        const int16_t* copy
        float unit, weight
        Py_ssize_t columns
        int steps
        float tolerance
        bint from_zero

    cdef struct UserSide:
        Sweep job
        const double* user_weights
        const float* negative_weights
        float rir_weight, regularization, margin
        float* statistics
        double* losses

    cdef struct ItemSide:
        Sweep job
        const float* statistics
        const float* ready
        const float* negative_weights
        const double* regularizations

    cdef struct LogitSide:
        Sweep job
        const int64_t* positive_counts
        const double* user_weights
        const float* negative_weights
        float rir_weight, regularization
        Py_ssize_t pair_block
        float* statistics
        float* shared
        float* entries
        double* losses

    void sweep[Side](Board& board, const Side& side) except +

AVAILABLE = HAS_PAIR_PRODUCTS
LONGEST = FULL  # of a row of integers


cdef class ThreadPool:
    """The threads of one fit (simd/pool.h).

    Args:
        threads: How many, with the caller.
        send: Starts a function on another thread, and returns whether it could.
    """

    cdef Board board
    cdef object send
    cdef readonly int threads

    def __init__(self, int threads, send):
        self.threads, self.board.helpers, self.send = threads, threads - 1, send

    def _serve(self):
        with nogil:
            self.board.serve()

    cdef Board* called(self) except NULL:
        for _ in range(self.board.vacancies()):
            if not self.send(self._serve):
                self.board.excuse()
        return &self.board


def rotate(ThreadPool pool, rows, rotation, bint exactly, copy):
    """rows = rows @ rotation, and then copies them.

    Args:
        pool: In.
        rows: In and out, float32 [rows, width].
        rotation: In, float32 [width, width], orthogonal; or None, only to copy.
        exactly: In: whether to rotate in floats, which needs a `copy`.
        copy: Out, Copy of the same rows; or None.
    """
    cdef Board* board = pool.called()
    cdef Py_ssize_t k, count = rows.shape[0], width = rows.shape[1], span = quantised_width(width)
    cdef float* start = <float*>start_of(rows)
    cdef const float* given = <const float*>start_of(rotation)
    cdef int16_t* out = <int16_t*>start_of(copy and copy.values)
    cdef float unit = copy.unit if copy else 1
    cdef Scratch scratch
    cdef float* floats = NULL
    cdef int16_t* integers = NULL
    with nogil:
        if given and exactly:
            floats = <float*>scratch.take(width * width, sizeof(float))
            for k in range(width):
                pack_row(given + k * width, 1, width, width * PANEL, floats + k * PANEL)
        elif given:
            integers = <int16_t*>scratch.take(span * span, sizeof(int16_t))
            pack_rotation(given, width, integers)
        quantised_rotate_rows(board[0], start, count, width, integers, floats, out, unit)


cdef Strided strided(const float[:] values) noexcept:
    if values is None:
        return Strided(NULL, 0)
    return Strided(&values[0], values.strides[0] // sizeof(float))


def moments(ThreadPool pool, rows, Py_ssize_t part_size, gram_weights, total_weights, parts):
    """The weighted Gram matrix, weighted sum and greatest squared length in each part of the rows.

    Args:
        pool: In.
        rows: In, float32 [rows, width].
        part_size: In: in rows.
        gram_weights: In, float32 [rows], 0 or more, with any stride; None for ones.
        total_weights: In, likewise, of any sign.
        parts: Out: float32 [parts, width, width], of which the upper triangles are right; float64
            [parts, width], which starts at 0; and float32 [parts].
    """
    cdef Board* board = pool.called()
    cdef Py_ssize_t count = rows.shape[0], width = rows.shape[1]
    cdef const float* start = <const float*>start_of(rows)
    cdef Strided in_gram = strided(gram_weights), in_total = strided(total_weights)
    cdef float* grams = <float*>start_of(parts[0])
    cdef double* totals = <double*>start_of(parts[1])
    cdef float* longest = <float*>start_of(parts[2])
    with nogil:
        quantised_moments(
            board[0], start, count, width, part_size, in_gram, in_total, grams, totals, longest)


def find_basis(ThreadPool pool, grams, totals, bint exactly, basis):
    """The eigenvectors of a Gram matrix. Returns False if it is not finite.

    Args:
        pool: In.
        grams: In, from `moments`.
        totals: In, likewise.
        exactly: In: as it will be given to `rotate`.
        basis: In and out, DiagonalGram with a `rotation`, all of zeros.
    """
    cdef Board* board = pool.called()
    cdef const float* matrices = <const float*>start_of(grams)
    cdef const double* sums = <const double*>start_of(totals)
    cdef Py_ssize_t parts = len(grams), size = basis.factors
    cdef float* rotation = <float*>start_of(basis.rotation)
    cdef float* spectrum = <float*>start_of(basis.spectrum)
    cdef float* total = <float*>start_of(basis.total)
    cdef bint converged
    with nogil:
        converged = quantised_basis(
            board[0], matrices, sums, parts, size, not exactly, rotation, spectrum, total)
    return converged


cdef Sweep sweep_of(factors, rows, fixed, plan) except *:
    cdef const int64_t* indptr = <const int64_t*>start_of(rows.indptr)
    cdef Py_ssize_t r, count = len(factors), longest = 0
    with nogil:
        for r in range(count):
            longest = max(longest, indptr[r + 1] - indptr[r])
    basis = fixed.basis
    return Sweep(
        <float*>start_of(factors), indptr, <const int32_t*>start_of(rows.indices),
        <const float*>start_of(rows.values), count, longest, factors.shape[1],
        <const float*>start_of(fixed.factors), <const float*>start_of(basis.spectrum),
        <const float*>start_of(basis.total), <const int16_t*>start_of(fixed.copy.values),
        fixed.copy.unit, basis.weight, len(fixed.factors),
        plan.steps, plan.tolerance, plan.from_zero)


def update_users(
    factors, results, histories, user_weights, linear_terms, fixed_items, objective, plan
):
    """As square.update_users, with no matrices.

    Args:
        factors: In and out, float32 [rows, width].
        results: Out, UserResults of the same rows.
        histories: In, RowBlock of the users' items, with confidences for values.
        user_weights: In, USER_WEIGHTS [rows].
        linear_terms: In: None.
        fixed_items: In, Fixed, with a copy.
        objective: In, Objective.
        plan: In, Plan of conjugate gradients.
    """
    cdef Board* board = (<ThreadPool?>fixed_items.copy.pool).called()
    cdef UserSide side = UserSide(
        sweep_of(factors, histories, fixed_items, plan), <const double*>start_of(user_weights),
        <const float*>start_of(fixed_items.weights), objective.rir_weight,
        objective.user_regularization, objective.margin, <float*>start_of(results.statistics),
        <double*>start_of(results.losses))
    with nogil:
        sweep(board[0], side)


def update_items(factors, audiences, ready_entries, item_weights, linear_terms, fixed_users, plan):
    """As square.update_items.

    Args:
        factors: In and out, float32 [rows, width].
        audiences: In, RowBlock of the items' users, with confidences for values.
        ready_entries: In, float32 [entries, 2]; or None.
        item_weights: In, ItemWeights of the same rows.
        linear_terms: In: None.
        fixed_users: In, Fixed, with a copy.
        plan: In, Plan of conjugate gradients.
    """
    cdef Board* board = (<ThreadPool?>fixed_users.copy.pool).called()
    cdef ItemSide side = ItemSide(
        sweep_of(factors, audiences, fixed_users, plan),
        <const float*>start_of(fixed_users.weights), <const float*>start_of(ready_entries),
        <const float*>start_of(item_weights.negative_weights),
        <const double*>start_of(item_weights.regularizations))
    with nogil:
        sweep(board[0], side)


def update_logit_users(
    factors, results, sample_results, samples, positive_counts, user_weights, fixed_items,
    objective, plan,
):
    """As logit.update_users, with no matrices, on samples with as many negatives as positives.

    Args:
        factors: In and out, float32 [rows, width].
        results: Out, UserResults of the same rows.
        sample_results: Out, SampleResults, with entries.
        samples: In, RowBlock from sampling.draw, with importances for values.
        positive_counts: In, int64 [rows].
        user_weights: In, USER_WEIGHTS [rows].
        fixed_items: In, Fixed, with a copy.
        objective: In, Objective.
        plan: In, Plan of at most one step.
    """
    cdef Board* board = (<ThreadPool?>fixed_items.copy.pool).called()
    cdef LogitSide side = LogitSide(
        sweep_of(factors, samples, fixed_items, plan), <const int64_t*>start_of(positive_counts),
        <const double*>start_of(user_weights), <const float*>start_of(fixed_items.weights),
        objective.rir_weight, objective.user_regularization, objective.pair_block,
        <float*>start_of(results.statistics), <float*>start_of(sample_results.shared),
        <float*>start_of(sample_results.entries), <double*>start_of(results.losses))
    with nogil:
        sweep(board[0], side)
