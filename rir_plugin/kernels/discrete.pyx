"""Coordinate descent on codes, held as padded float32 rows of -1 and +1.

A row's problem is the square loss's, with the whole Gram matrix, since codes can't be rotated.
A `schedule` lists an inverse temperature for each sweep. At infinity, a bit flips when that lowers
the objective. Otherwise it takes its mean at that temperature, between -1 and 1. arguments.py
describes the tuples.
"""

from libc.math cimport INFINITY, fabs, sqrtf
from libc.stdint cimport int32_t

from .arguments cimport (
    COORDINATES, Objective, RowBlock, UserWeights, matrix_start, offset, read_objective, read_rows,
)
from .primitives cimport (
    PANEL, Row, add_scaled, dot, gather_add, gather_columns, gather_dots, padded, set_product,
    set_scaled, set_zero,
)
from .ridge cimport prepare
from .users cimport User, gram_weight, point_at, pose_square, weighed


cdef struct Gram:
    const float* matrix
    const float** rows
    double weight  # on the matrix, for the present row


cdef Gram read_gram(Row[float]& row, const float[:, ::1] matrix) except *:
    cdef const float** rows = <const float**>row.scratch.take(row.width, sizeof(float*))
    for k in range(row.width):
        rows[k] = &matrix[k, 0]
    return Gram(&matrix[0, 0], rows, 1)


cdef void add_gram_product(
    Row[float]& row, Gram gram, double scale, const float* x, float* out
) noexcept nogil:
    set_scaled(scale, x, row.width, row.temporary)
    gather_add(gram.rows, row.factors, row.temporary, row.width, out)


cdef bint would_flip(
    Row[float]& row, const float* x, Py_ssize_t codes, double stiffness, double tolerance
) noexcept nogil:
    """Spares a settled row its sweep. The first `codes` entries are codes, whose squares are 1."""
    cdef Py_ssize_t e, k
    cdef float limit = -stiffness - tolerance
    cdef int is_due = 0
    set_product(1, x, row.residual, row.width, row.product)
    for e in range(codes, row.count):
        set_product(row.weights[e], row.vectors[e], row.vectors[e], row.width, row.temporary)
        add_scaled(1, row.temporary, row.product, row.width, row.product)
    for k in range(row.factors):
        is_due |= (row.product[k] < limit) | (x[k] * x[k] != 1)
    return is_due


cdef Py_ssize_t sweep(
    Row[float]& row, Gram gram, float* x, Py_ssize_t codes, double stiffness, double margin,
    const double* schedule, Py_ssize_t sweeps,
) noexcept nogil:
    """Returns the number of changes, and leaves each entry's change of score in row.scores.

    `stiffness` is the part of A's diagonal that comes from codes: the same for every bit.
    """
    # Gains within float32's rounding are not taken, so that no bit can flip back and forth.
    cdef double tolerance = 2e-6 * (margin + row.factors) * fabs(stiffness)
    if schedule[0] == INFINITY and not would_flip(row, x, codes, stiffness, tolerance):
        return 0
    cdef Py_ssize_t round_, k, changes = 0, before, span = padded(row.count), width = row.width
    cdef const float* column
    cdef float field, change, gain
    cdef bint hard
    set_zero(row.scores, span)
    set_zero(row.weights + row.count, span - row.count)
    for round_ in range(sweeps):
        before, hard = changes, schedule[round_] == INFINITY
        gain = schedule[round_] / stiffness if stiffness > 0 else 0
        for k in range(row.factors):
            if k % PANEL == 0:
                gather_columns(row.vectors, row.count, k, span, row.work)
            column = row.work + k % PANEL * span
            # The field on this bit from everything but itself.
            set_product(1, row.weights, column, span, row.amounts)
            field = row.residual[k] - dot(row.amounts, row.scores, span) + x[k] * (
                dot(row.amounts, column, span) + gram.weight * gram.rows[k][k])
            if not hard:
                field *= gain
                change = field / sqrtf(1 + field * field) - x[k]
            elif fabs(x[k]) == 1 and x[k] * field >= -tolerance:
                continue
            else:
                change = (1 if field >= 0 else -1) - x[k]
            x[k] = (1 if field >= 0 else -1) if hard else x[k] + change
            add_scaled(change, column, row.scores, span, row.scores)
            add_scaled(-change * gram.weight, gram.rows[k], row.residual, width, row.residual)
            changes += 1
        if changes == before:
            break
    return changes


def flip_users(
    float[:, ::1] codes, double[::1] score_sums, histories, const UserWeights[::1] user_weights,
    const float[:, ::1] linear_terms, fixed_items, const float[::1] item_total, objective,
    const double[::1] schedule,
):
    """Sweeps each user's bits, and returns the number of changes.

    Args:
        codes: In and out, float32 [rows, width].
        score_sums: Out, float64 [rows]: of each user over its items.
        histories: In, RowBlock of the users' items, without values.
        user_weights: In, USER_WEIGHTS [rows].
        linear_terms: In, float32 [rows, width], added to each row's b; or None.
        fixed_items: In, FixedCodes.
        item_total: In, float32 [width]: the sum of all item codes.
        objective: In, Objective.
        schedule: In, float64 [sweeps].
    """
    cdef RowBlock[float] rows
    read_rows(rows, histories)
    cdef const float[:, ::1] fixed = fixed_items.codes
    cdef Objective goal = read_objective(objective)
    cdef Row[float] row
    cdef Py_ssize_t bits = fixed_items.bits
    prepare(row, rows.longest, bits, COORDINATES)
    cdef Gram gram = read_gram(row, fixed_items.gram)
    cdef const int32_t* items
    cdef const float* linear
    cdef const float* ones = NULL
    cdef float* x
    cdef User user
    cdef Py_ssize_t u, k, count, changes = 0
    cdef double stiffness, total_weight = fixed_items.weight
    with nogil:
        for u in range(rows.count):
            x, user = &codes[u, 0], weighed(user_weights[u], goal)
            linear = offset(matrix_start(linear_terms), u * row.width)
            if user.positives == 0:  # no pair, so only the linear term has a say
                score_sums[u] = 0
                for k in range(row.factors):
                    if fabs(x[k]) != 1 or linear and x[k] * linear[k] < 0:
                        x[k] = -1 if linear and linear[k] < 0 else 1
                        changes += 1
                continue
            items, count = rows.indices + rows.indptr[u], rows.indptr[u + 1] - rows.indptr[u]
            gram.weight = gram_weight(user)
            point_at(row, items, count, &fixed[0, 0])
            set_zero(row.residual, row.width)
            add_gram_product(row, gram, -gram.weight, x, row.residual)
            pose_square(row, user, items, ones, ones, &item_total[0], goal.margin, linear, x)
            stiffness = gram.weight * (total_weight - count) + user.pair * user.negatives * count
            changes += sweep(
                row, gram, x, count, stiffness, goal.margin, &schedule[0], schedule.shape[0])
            score_sums[u] = dot(x, row.positive_mean, row.width) * user.positives
    return changes


def flip_items(
    float[:, ::1] codes, audiences, const float[:, ::1] linear_terms, fixed_users,
    const UserWeights[::1] user_weights, sums, objective, const double[::1] schedule,
):
    """Sweeps each item's bits, and returns the number of changes.

    Args:
        codes: In and out, float32 [rows, width].
        audiences: In, RowBlock of the items' users, without values.
        linear_terms: In, float32 [rows, width], added to each row's b; or None.
        fixed_users: In, FixedCodes, weighted by each user's curvature on an item that it lacks.
        user_weights: In, USER_WEIGHTS [columns].
        sums: In, and out if running: ItemSums, with each item's own score still in them.
        objective: In, Objective.
        schedule: In, float64 [sweeps].
    """
    cdef RowBlock[float] rows
    read_rows(rows, audiences)
    cdef const float[:, ::1] fixed = fixed_users.codes
    cdef double[::1] score_sums = sums.score_sums
    cdef double[::1] shared = sums.shared
    cdef float[::1] total = sums.total
    cdef bint running = sums.running
    cdef Objective goal = read_objective(objective)
    cdef Row[float] row
    cdef Py_ssize_t bits = fixed_users.bits
    prepare(row, rows.longest, bits, COORDINATES)
    cdef Gram gram = read_gram(row, fixed_users.gram), rir_gram = read_gram(row, sums.rir_gram)
    cdef const int32_t* users
    cdef User user
    cdef float* x
    cdef Py_ssize_t item, e, k, changed, changes = 0, width = row.width
    cdef double stiffness, self_term, others, weight
    cdef double margin = goal.margin, total_weight = fixed_users.weight
    with nogil:
        for item in range(rows.count):
            x, users = &codes[item, 0], rows.indices + rows.indptr[item]
            point_at(row, users, rows.indptr[item + 1] - rows.indptr[item], &fixed[0, 0])
            gather_dots(row.vectors, row.count, &total[0], width, row.targets)
            gather_dots(row.vectors, row.count, x, width, row.scores)
            stiffness = total_weight
            for e in range(row.count):
                user = weighed(user_weights[users[e]], goal)
                self_term = score_sums[users[e]]
                others = row.targets[e] - self_term
                weight = user.pair * user.negatives - gram_weight(user)
                row.amounts[e] = (
                    user.pair * (margin * (user.negatives + user.positives) + others - self_term)
                    - user.rir_weight * others - weight * row.scores[e])
                row.weights[e] = weight + user.rir_weight
                stiffness += row.weights[e]
            for k in range(width):
                row.residual[k] = shared[k] + (0 if linear_terms is None else linear_terms[item, k])
            gather_add(row.vectors, row.count, row.amounts, width, row.residual)
            add_gram_product(row, gram, -1, x, row.residual)
            add_gram_product(row, rir_gram, -1, x, row.residual)
            set_scaled(1, x, width, row.step)
            changed = sweep(
                row, gram, x, row.count, stiffness, margin, &schedule[0], schedule.shape[0])
            changes += changed
            if not (running and changed):
                continue

            add_scaled(-1, row.step, x, width, row.step)
            add_scaled(1, row.step, &total[0], width, &total[0])
            for e in range(row.count):
                user = weighed(user_weights[users[e]], goal)
                score_sums[users[e]] += row.scores[e]
                row.amounts[e] = (user.pair - user.rir_weight) * row.scores[e]
            set_zero(row.product, width)
            gather_add(row.vectors, row.count, row.amounts, width, row.product)
            add_gram_product(row, rir_gram, 1, row.step, row.product)
            for k in range(width):
                shared[k] += row.product[k]
    return changes
