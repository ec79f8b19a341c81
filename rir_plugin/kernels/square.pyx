"""Half-steps of the square loss, on a block of rows. arguments.py describes the tuples."""

from libc.stdint cimport int32_t

from .arguments cimport (
    NEGATIVE_TARGET, NEGATIVE_WEIGHT, POSITIVE_TARGET, POSITIVE_WEIGHT, STATISTICS, STAY, Fixed,
    Objective, Plan, RowBlock, UserResults, UserWeights, matrix_start, offset, read_fixed,
    read_objective, read_plan, read_rows, read_user_results,
)
from .primitives cimport Row, dot, real, set_product, set_scaled, set_zero
from .ridge cimport descend, export_matrix, prepare, prepare_exact, set_diagonal, set_residual
from .users cimport User, gram_weight, pose_square, start_row, weighed, write_statistics


def update_users(
    real[:, ::1] factors, results, histories, const UserWeights[::1] user_weights, linear_terms,
    fixed_items, objective, plan,
):
    """Descends on each user's ridge problem.

    Args:
        factors: In and out, real [rows, width].
        results: Out, UserResults of the same rows. A loss includes the user's L2 term.
        histories: In, RowBlock of the users' items, with confidences for values.
        user_weights: In, USER_WEIGHTS [rows].
        linear_terms: In, real [rows, width], added to each row's b; or None.
        fixed_items: In, Fixed.
        objective: In, Objective.
        plan: In, Plan.
    """
    cdef UserResults[real] out
    cdef RowBlock[real] rows
    cdef Fixed[real] items
    read_user_results(out, results)
    read_rows(rows, histories)
    read_fixed(items, fixed_items, False)
    cdef const real[:, ::1] linear_rows = linear_terms
    cdef Objective goal = read_objective(objective)
    cdef Plan how = read_plan(plan)
    cdef Row[real] row
    prepare(row, rows.longest, items.factor_count, how.method)
    if out.matrices:
        prepare_exact(row)
    cdef const real* linear
    cdef real* x
    cdef User user
    cdef Py_ssize_t u, first
    cdef double all_pairs, seen_weight
    with nogil:
        for u in range(rows.count):
            x, first, user = &factors[u, 0], rows.indptr[u], weighed(user_weights[u], goal)
            if user.positives == 0:
                set_zero(x, row.width)
                set_zero(out.statistics + <int>STATISTICS * u, <int>STATISTICS)
                if out.losses:
                    out.losses[u] = 0
                continue
            start_row(row, rows, u, items.factors)
            all_pairs = user.pair * user.positives * user.negatives
            seen_weight = gram_weight(user) * (items.weight - user.negatives)
            set_diagonal(row, items.spectrum, gram_weight(user),
                         (all_pairs - seen_weight) / items.weight, goal.user_regularization)
            set_product(-1, row.diagonal, x, row.width, row.residual)
            linear = offset(matrix_start(linear_rows), u * row.width)
            pose_square(row, user, rows.indices + first, offset(rows.values, first),
                        items.weights, items.total, goal.margin, linear, x)
            if out.losses:
                # With r = b - Ax the value is -x'(b + r) / 2, and a step d lowers it by d'r / 2.
                set_scaled(1, row.residual, row.width, row.first_residual)
                out.losses[u] = 0.5 * (
                    all_pairs * goal.margin * (goal.margin - dot(x, row.mean_gap, row.width))
                    - dot(x, row.residual, row.width)
                    - (dot(x, linear, row.width) if linear else 0))
            if how.method != STAY:
                descend(row, how, x)
                if out.losses:
                    out.losses[u] -= 0.5 * dot(row.step, row.first_residual, row.width)
            write_statistics(row, user, goal.margin, x, out.statistics + <int>STATISTICS * u)
            if out.matrices:
                export_matrix(row, out.matrices + u * row.width * row.width)


cdef inline real copy_entries(Row[real]& row, const real* entries) noexcept nogil:
    """Sets an item's weights and targets, and returns the sum of the weights."""
    cdef real* weights = row.weights
    cdef real* targets = row.targets
    cdef real total = 0
    cdef Py_ssize_t e
    for e in range(row.count):
        weights[e], targets[e] = entries[2 * e], entries[2 * e + 1]
        total += weights[e]
    return total


cdef inline real entries_from_statistics(
    Row[real]& row, const int32_t* users, const real* statistics, const real* confidences,
    real negative_weight,
) noexcept nogil:
    """As copy_entries, from the statistics of the item's users."""
    cdef real* weights = row.weights
    cdef real* targets = row.targets
    cdef const real* user
    cdef real total = 0, confidence, weight, target
    cdef Py_ssize_t e
    for e in range(row.count):
        user = statistics + <int>STATISTICS * <Py_ssize_t>users[e]
        confidence = confidences[e] if confidences else 1
        weight = (confidence * user[<int>POSITIVE_WEIGHT]
                  - negative_weight * user[<int>NEGATIVE_WEIGHT])
        target = (confidence * user[<int>POSITIVE_TARGET]
                  - negative_weight * user[<int>NEGATIVE_TARGET])
        weights[e], targets[e] = weight, target
        total += weight
    return total


def update_items(
    real[:, ::1] factors, audiences, ready_entries, item_weights, linear_terms, fixed_users, plan
):
    """Descends on each item's ridge problem.

    Args:
        factors: In and out, real [rows, width].
        audiences: In, RowBlock of the items' users, with confidences for values.
        ready_entries: In, real [entries, 2]: each entry's weight and target. If None, they come
            from the users' statistics.
        item_weights: In, ItemWeights of the same rows.
        linear_terms: In, real [rows, width], added to each row's b; or None.
        fixed_users: In, Fixed.
        plan: In, Plan.
    """
    cdef RowBlock[real] rows
    cdef Fixed[real] users
    read_rows(rows, audiences)
    read_fixed(users, fixed_users, True)
    cdef const real[:, ::1] entries = ready_entries
    cdef const real[:, ::1] linear_rows = linear_terms
    cdef const real[::1] negative_weights = item_weights.negative_weights
    cdef const double[::1] regularizations = item_weights.regularizations
    cdef Plan how = read_plan(plan)
    cdef Row[real] row
    prepare(row, rows.longest, users.factor_count, how.method)
    cdef real negative_weight = 1, entries_weight
    cdef Py_ssize_t item, first
    with nogil:
        for item in range(rows.count):
            first = rows.indptr[item]
            if negative_weights is not None:
                negative_weight = negative_weights[item]
            start_row(row, rows, item, users.factors)
            if entries is not None:
                entries_weight = copy_entries(row, &entries[first, 0])
            else:
                entries_weight = entries_from_statistics(
                    row, rows.indices + first, users.weights, offset(rows.values, first),
                    negative_weight)
            row.add(users.total, 0, negative_weight)
            if linear_rows is not None:
                row.add(&linear_rows[item, 0], 0, 1)
            row.close()
            set_diagonal(
                row, users.spectrum, negative_weight,
                entries_weight / users.weight if users.weight > 0 else 0, regularizations[item])
            set_residual(row, &factors[item, 0])
            descend(row, how, &factors[item, 0])
