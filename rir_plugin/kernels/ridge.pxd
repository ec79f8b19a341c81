# Three ways to descend on one row's ridge problem (simd/row.h). Each turns row.residual, which is
# b - Ax, into a step d in row.step with d'Ad = d'residual. That equality is what lets all items
# move at once without raising the objective (docs/method.md).

from libc.float cimport DBL_EPSILON, FLT_EPSILON

from .arguments cimport COORDINATES, EXACT, GRADIENTS, Plan
from .primitives cimport (
    PANEL, Row, add_outer_products, add_scaled, cholesky_solve, dot, gather_add, gather_columns,
    gather_dots, gather_quadratic, gather_residual, outer_products_work, padded, product_dot,
    real, set_affine, set_product, set_scaled, set_zero,
)


cdef inline int prepare_exact(Row[real]& row) except -1:
    row.matrix = row.take(row.width * row.width)
    row.work = row.take(max(outer_products_work(row.width), row.pairs.coupling_work(row.width)))
    return 0


cdef inline int prepare(
    Row[real]& row, Py_ssize_t entries, Py_ssize_t factors, int method
) except -1:
    row.allocate(entries, factors)
    if method == EXACT:
        prepare_exact(row)
    elif method == COORDINATES:
        row.work = row.take(PANEL * row.capacity)
    return 0


cdef inline void set_diagonal(
    Row[real]& row, const real* spectrum, double gram_weight, double entries_weight,
    double regularization,
) noexcept nogil:
    """Sets the Gram and L2 terms. `spectrum` holds the Gram matrix's eigenvalues, largest first.

    The preconditioner takes the entries for `entries_weight` more copies of that matrix.
    """
    cdef double scale = max(gram_weight + entries_weight, 0.0)
    cdef double epsilon = FLT_EPSILON if real is float else DBL_EPSILON
    # With less L2 than rounding error, directions that the data leaves empty would blow up.
    regularization = max(regularization, 8 * epsilon * max(scale, gram_weight) * spectrum[0], 1e-20)
    set_affine(gram_weight, spectrum, regularization, False, row.width, row.diagonal)
    set_affine(scale, spectrum, regularization, True, row.width, row.preconditioner)


cdef inline void set_residual(Row[real]& row, const real* x) noexcept nogil:
    """For a row without pairs."""
    set_product(-1, row.diagonal, x, row.width, row.residual)
    gather_residual(
        row.vectors, row.count, row.weights, row.targets, x, row.width, row.residual, <real*>NULL)


cdef inline void weigh(Row[real]& row, const real* scores) noexcept nogil:
    """row.amounts = minus the entries' part of A, applied to `scores`."""
    cdef Py_ssize_t e
    for e in range(row.count):
        row.amounts[e] = -row.weights[e] * scores[e]
    row.pairs.add_coupling(scores, row.amounts)


cdef inline double curvature_along(Row[real]& row, const real* d, bint keep) noexcept nogil:
    """Returns d'Ad. With `keep`, which costs another pass, -Ad is left in row.product."""
    if not (keep or row.pairs.blocks):
        return product_dot(row.diagonal, d, row.width, row.product) + gather_quadratic(
            row.vectors, row.count, row.weights, d, row.width, row.upcoming)
    cdef Py_ssize_t e, span = padded(row.count)
    set_product(-1, row.diagonal, d, row.width, row.product)
    if row.pairs.blocks:
        gather_dots(row.vectors, row.count, d, row.width, row.scores)
        weigh(row, row.scores)
        if not keep:
            for e in range(row.count, span):
                row.scores[e] = row.amounts[e] = 0
            return -dot(d, row.product, row.width) - dot(row.amounts, row.scores, span)
        gather_add(row.vectors, row.count, row.amounts, row.width, row.product)
    else:
        gather_residual(
            row.vectors, row.count, row.weights, row.no_targets, d, row.width, row.product,
            <real*>NULL)
    return -dot(d, row.product, row.width)


cdef inline double squared_size(Row[real]& row, const real* x) noexcept nogil:
    """Of x + row.step, in the norm of the diagonal."""
    add_scaled(1, row.step, x, row.width, row.product)
    return product_dot(row.diagonal, row.product, row.width, row.temporary)


cdef inline void conjugate_gradients(Row[real]& row, const real* x, Plan plan) noexcept nogil:
    cdef Py_ssize_t width = row.width
    cdef double error, previous, curvature, enough, tolerance = plan.tolerance
    cdef int left
    set_zero(row.step, width)
    error = product_dot(row.preconditioner, row.residual, width, row.direction)
    enough = max(1e-30, plan.reduction * plan.reduction * error)
    for left in range(plan.steps - 1, -1, -1):
        if tolerance and left == max(plan.steps - 2, 0):  # one step has about settled the size
            enough = max(enough, tolerance * tolerance * squared_size(row, x))
        if not error > enough:
            break
        curvature = curvature_along(row, row.direction, left > 0)
        if not curvature > 1e-6 * error:  # only rounding is left
            break
        add_scaled(error / curvature, row.direction, row.step, width, row.step)
        if left:
            add_scaled(error / curvature, row.product, row.residual, width, row.residual)
            previous = error
            error = product_dot(row.preconditioner, row.residual, width, row.temporary)
            add_scaled(error / previous, row.direction, row.temporary, width, row.direction)


cdef inline void build_matrix(Row[real]& row) noexcept nogil:
    """The upper triangle of A, in row.matrix."""
    cdef Py_ssize_t k
    set_zero(row.matrix, row.width * row.width)
    for k in range(row.width):
        row.matrix[k * row.width + k] = row.diagonal[k]
    add_outer_products(row.vectors, row.count, row.weights, row.width, row.work, row.matrix)
    row.pairs.subtract_coupling(row.vectors, row.width, row.work, row.matrix)


cdef inline void export_matrix(Row[real]& row, real* out) noexcept nogil:
    build_matrix(row)
    set_scaled(1, row.matrix, row.width * row.width, out)


cdef inline void sweep_coordinates(Row[real]& row) noexcept nogil:
    cdef Py_ssize_t k, span = padded(row.count)
    cdef const real* column
    cdef double curvature, change, gain = 0, total_curvature = 0, coupling
    set_zero(row.step, row.width)
    set_zero(row.scores, span)  # how far the step so far has moved each entry's score
    set_zero(row.amounts, span)
    for k in range(row.factors):
        if k % PANEL == 0:
            gather_columns(row.vectors, row.count, k, span, row.work)
        column = row.work + k % PANEL * span
        weigh(row, column)
        curvature = row.diagonal[k] - dot(row.amounts, column, span)
        if curvature > 0:
            coupling = -dot(row.amounts, row.scores, span)
            change = (row.residual[k] - coupling) / curvature
            row.step[k] = change
            add_scaled(change, column, row.scores, span, row.scores)
            gain += change * row.residual[k]
            total_curvature += change * (change * curvature + 2 * coupling)
    # A sweep alone can overshoot along its own direction.
    set_scaled(
        gain / total_curvature if total_curvature > 0 else 0, row.step, row.width, row.step)


cdef inline void descend(Row[real]& row, Plan plan, real* x) noexcept nogil:
    """Moves x, given its residual."""
    if plan.method == GRADIENTS:
        conjugate_gradients(row, x, plan)
    elif plan.method == COORDINATES:
        sweep_coordinates(row)
    else:
        build_matrix(row)
        cholesky_solve(
            row.matrix, row.factors, row.width, row.residual, row.temporary, row.step)
    add_scaled(1, row.step, x, row.width, x)
