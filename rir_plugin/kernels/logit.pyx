"""The user step of the logit loss. Its item step is square.update_items, given ready entries."""

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t

from .arguments cimport (
    NEGATIVE_TARGET, NEGATIVE_WEIGHT, POSITIVE_TARGET, POSITIVE_WEIGHT, STATISTICS, STAY, Fixed,
    Objective, Plan, RowBlock, UserResults, UserWeights, read_fixed, read_objective, read_plan,
    read_rows, read_user_results,
)
from .primitives cimport (
    PAIR_BLOCK, Row, add_scaled, dot, gather_add, gather_dots, padded, real, set_product,
    set_scaled, set_zero, total_of,
)
from .ridge cimport descend, export_matrix, prepare, prepare_exact, set_diagonal, squared_size
from .users cimport User, point_at, set_negative_mean, sum_seen, weighed

cdef enum:
    NEWTON_ROUNDS = 100


cdef void linearise(
    Row[real]& row, const real* x, const real* importances, const real* regulariser, bint exact
) noexcept nogil:
    """Sets A at x, and leaves minus the gradient in each entry's score in row.amounts.

    `regulariser` holds the regulariser's weight on each entry.
    """
    cdef Py_ssize_t e
    gather_dots(row.vectors, row.count, x, row.width, row.scores)
    row.weights[row.count - 1] = row.amounts[row.count - 1] = 0
    row.pairs.linearise(row.scores, importances, exact, row.weights, row.amounts)
    for e in range(row.count):
        row.weights[e] += regulariser[e]
        row.amounts[e] -= regulariser[e] * row.scores[e]


cdef void pose(
    Row[real]& row, const real* x, const real* spectrum, double gram_weight, double total_weight,
    double regularization,
) noexcept nogil:
    """After linearise: the diagonal and the residual."""
    cdef real entries_weight = total_of(row.weights, row.count - 1)
    set_diagonal(row, spectrum, gram_weight, entries_weight / total_weight, regularization)
    set_product(-1, row.diagonal, x, row.width, row.residual)
    gather_add(row.vectors, row.count, row.amounts, row.width, row.residual)


cdef void converge(
    Row[real]& row, real* x, const real* importances, const real* regulariser, const real* spectrum,
    double gram_weight, double total_weight, double regularization, Plan plan,
) noexcept nogil:
    """Newton's method, since steps on the bound crawl once most pairs are in order."""
    cdef double promised = 0, size
    set_zero(row.step, row.width)
    plan.reduction = 0.1
    for _ in range(NEWTON_ROUNDS):
        linearise(row, x, importances, regulariser, True)
        pose(row, x, spectrum, gram_weight, total_weight, regularization)
        if dot(row.step, row.residual, row.width) < -0.5 * promised:  # far past the minimum
            set_scaled(0.5, row.step, row.width, row.step)
            add_scaled(-1, row.step, x, row.width, x)
            promised /= 2
            continue
        set_scaled(1, row.residual, row.width, row.first_residual)
        descend(row, plan, x)
        promised = dot(row.step, row.first_residual, row.width)
        size = squared_size(row, x)
        # The error left is of the order of this step's square.
        if not promised > plan.tolerance * size / 16:
            break
        # Solving a round's problem beyond that order is waste.
        plan.reduction = min(0.1, sqrt(promised / size))


def update_users(
    real[:, ::1] factors, results, sample_results, samples, const int64_t[::1] positive_counts,
    const UserWeights[::1] user_weights, fixed_items, objective, plan,
):
    """Descends on each user's loss over its sample.

    Args:
        factors: In and out, real [rows, width].
        results: Out, UserResults of the same rows. The statistics are each user's mean entry in
            both roles, to fold in items with.
        sample_results: Out, SampleResults.
        samples: In, RowBlock from sampling.draw, with importances for values.
        positive_counts: In, int64 [rows]: how many entries at a row's start are positives.
        user_weights: In, USER_WEIGHTS [rows].
        fixed_items: In, Fixed.
        objective: In, Objective.
        plan: In, Plan: one step on the bound or, with a tolerance, the sample's minimum.
    """
    cdef UserResults[real] out
    cdef RowBlock[real] rows
    cdef Fixed[real] items
    read_user_results(out, results)
    read_rows(rows, samples)
    read_fixed(items, fixed_items, False)
    cdef real[:, ::1] shared = sample_results.shared
    cdef real[:, ::1] entries = sample_results.entries
    cdef Objective goal = read_objective(objective)
    cdef Plan how = read_plan(plan)
    cdef Row[real] row
    cdef Py_ssize_t longest = rows.longest
    prepare(row, longest, items.factor_count, how.method)
    if out.matrices:
        prepare_exact(row)
    row.pairs.curvature = row.take(longest // 2 * min(padded(longest), PAIR_BLOCK))
    cdef real* importance = row.take(row.capacity)
    cdef real* regulariser = row.take(row.capacity)
    cdef const int32_t* sample
    cdef real* x
    cdef real* statistics
    cdef real[4] sums
    cdef User user
    cdef Py_ssize_t u, e, first, count, positives
    cdef double gram_weight, negative_score, penalty, regularization = goal.user_regularization
    with nogil:
        for u in range(rows.count):
            x, statistics = &factors[u, 0], out.statistics + <int>STATISTICS * u
            user = weighed(user_weights[u], goal)
            if user.positives == 0:
                set_zero(x, row.width)
                set_zero(statistics, <int>STATISTICS)
                set_zero(&shared[u, 0], 2)
                if out.losses:
                    out.losses[u] = 0
                continue
            first, positives = rows.indptr[u], positive_counts[u]
            sample, count = rows.indices + first, rows.indptr[u + 1] - first
            gram_weight = user.rir_weight * user.negatives

            point_at(row, sample, positives, items.factors)
            sum_seen(row, sample, items.weights, row.negative_mean)
            set_negative_mean(row, user, row.negative_mean, items.total)
            for e in range(count):
                regulariser[e] = -gram_weight * row.amounts[e] if e < positives else 0
                importance[e] = rows.values[first + e]
            regulariser[count] = -gram_weight * user.negatives
            point_at(row, sample, count, items.factors)
            row.add(row.negative_mean, 0, 0)
            row.close()
            row.pairs.resize(positives, count - positives, goal.pair_block)
            row.pairs.rescale(user.pair, importance)

            if how.tolerance:
                converge(row, x, importance, regulariser, items.spectrum, gram_weight, items.weight,
                         regularization, how)
            elif how.method != STAY:
                linearise(row, x, importance, regulariser, False)
                pose(row, x, items.spectrum, gram_weight, items.weight, regularization)
                descend(row, how, x)

            linearise(row, x, importance, regulariser, False)
            negative_score = row.scores[count]
            shared[u, 0], shared[u, 1] = gram_weight, gram_weight * negative_score
            for e in range(count):
                row.targets[e] = row.weights[e] * row.scores[e] + row.amounts[e]
            sums[0] = total_of(row.weights, positives) - total_of(regulariser, positives)
            sums[1] = total_of(row.targets, positives)
            sums[2] = total_of(row.weights + positives, count - positives)
            sums[3] = total_of(row.targets + positives, count - positives)
            for e in range(count if entries is not None else 0):
                entries[first + e, 0] = row.weights[e]
                entries[first + e, 1] = row.targets[e] + regulariser[e] * <real>negative_score
            statistics[<int>POSITIVE_WEIGHT] = sums[0] / user.positives
            statistics[<int>POSITIVE_TARGET] = sums[1] / user.positives
            statistics[<int>NEGATIVE_WEIGHT] = sums[2] / user.negatives + shared[u, 0]
            statistics[<int>NEGATIVE_TARGET] = sums[3] / user.negatives + shared[u, 1]

            if out.losses or out.matrices:
                set_diagonal(row, items.spectrum, gram_weight, 0, regularization)
            if out.losses:
                set_product(1, row.diagonal, x, row.width, row.temporary)
                penalty = dot(x, row.temporary, row.width)
                for e in range(row.count):
                    penalty += regulariser[e] * row.scores[e] * row.scores[e]
                out.losses[u] = row.pairs.loss(row.scores, importance) + penalty / 2
            if out.matrices:
                export_matrix(row, out.matrices + u * row.width * row.width)
