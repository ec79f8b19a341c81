# What the user steps of all losses share: a user's weights, items and mean vectors.

from libc.stdint cimport int32_t, int64_t

from .arguments cimport (
    NEGATIVE_TARGET, NEGATIVE_WEIGHT, POSITIVE_TARGET, POSITIVE_WEIGHT, Objective, RowBlock,
    UserWeights,
)
from .primitives cimport (
    AHEAD, Row, add_scaled, dot, gather_add, gather_add_first, gather_residual, prefetch_vector,
    real, set_scaled, set_zero,
)

# A user's weights under one objective.
cdef struct User:
    double positives  # the sum of the confidences; 0 for a user with no pair
    double negatives  # the sum of the other items' negative weights
    double pair  # the weight of one positive-negative pair
    double rir_weight  # the regulariser's weight on one pair of negatives


cdef inline User weighed(UserWeights weights, Objective objective) noexcept nogil:
    return User(weights.positives, weights.negatives, weights.pair,
                objective.rir_weight * weights.negative_pair)


cdef inline void point_at(
    Row[real]& row, const int32_t* ids, Py_ssize_t count, const real* fixed
) noexcept nogil:
    """Starts a row with these entries, their weights and targets not yet set."""
    cdef Py_ssize_t e, width = row.width
    cdef const real** vectors = row.vectors
    for e in range(count):
        vectors[e] = fixed + ids[e] * width
    for e in range(min(count, AHEAD)):
        prefetch_vector(vectors[e], width)
    row.count = count
    row.close()


cdef inline void start_row(
    Row[real]& row, RowBlock[real]& rows, Py_ssize_t r, const real* fixed
) noexcept nogil:
    """As point_at, and names the block's later entries as the next to be read."""
    cdef int64_t first = rows.indptr[r], end = rows.indptr[r + 1]
    point_at(row, rows.indices + first, end - first, fixed)
    row.upcoming.matrix, row.upcoming.ids = fixed, rows.indices + end
    row.upcoming.count = rows.indptr[rows.count] - end


cdef inline void set_negative_mean(
    Row[real]& row, User user, const real* seen_sum, const real* total
) noexcept nogil:
    add_scaled(-1, seen_sum, total, row.width, row.negative_mean)
    set_scaled(1 / user.negatives, row.negative_mean, row.width, row.negative_mean)


cdef inline void sum_seen(
    Row[real]& row, const int32_t* items, const real* negative_weights, real* out
) noexcept nogil:
    """Sums the row's vectors by their negative weights, which stay in row.amounts."""
    cdef Py_ssize_t e
    for e in range(row.count):
        row.amounts[e] = negative_weights[items[e]] if negative_weights else 1
    set_zero(out, row.width)
    gather_add_first(row.vectors, row.count, row.amounts, row.width, out)


cdef inline double gram_weight(User user) noexcept nogil:
    return user.pair * user.positives + user.rir_weight * user.negatives


cdef inline void pose_square(
    Row[real]& row, User user, const int32_t* items, const real* confidences,
    const real* negative_weights, const real* total, double margin, const real* linear,
    const real* x,
) noexcept nogil:
    """For a row that points at a user's items: the square loss's entries, with the means as three
    more, and their part of the residual added to row.residual. NULL weights are all 1.
    """
    cdef double all_pairs = user.pair * user.positives * user.negatives
    cdef real positive = user.pair * user.negatives, negative = gram_weight(user)
    cdef Py_ssize_t e, done = 0, width = row.width
    set_zero(row.targets, row.count)
    set_zero(row.positive_mean, width)
    if confidences or negative_weights:
        sum_seen(row, items, negative_weights, row.negative_mean)
        set_negative_mean(row, user, row.negative_mean, total)
        for e in range(row.count):
            row.scores[e] = confidences[e] if confidences else 1
            row.weights[e] = positive * row.scores[e] - negative * row.amounts[e]
        gather_add(row.vectors, row.count, row.scores, width, row.positive_mean)
    else:  # one pass over the items gives both means and their part of the residual
        for e in range(row.count):
            row.weights[e] = positive - negative
        gather_residual(row.vectors, row.count, row.weights, row.targets, x, width, row.residual,
                        row.positive_mean)
        set_negative_mean(row, user, row.positive_mean, total)
        done = row.count
    set_scaled(1 / user.positives, row.positive_mean, width, row.positive_mean)
    add_scaled(-1, row.negative_mean, row.positive_mean, width, row.mean_gap)
    row.add(row.mean_gap, all_pairs, margin * all_pairs)
    row.add(row.positive_mean, -all_pairs, 0)
    row.add(row.negative_mean, -gram_weight(user) * user.negatives, 0)
    if linear:
        row.add(linear, 0, 1)
    row.close()
    gather_residual(row.vectors + done, row.count - done, row.weights + done, row.targets + done, x,
                    width, row.residual, <real*>NULL)


cdef inline void write_statistics(
    Row[real]& row, User user, double margin, const real* x, real* out
) noexcept nogil:
    cdef double positive_score = dot(x, row.positive_mean, row.width)
    cdef double negative_score = dot(x, row.negative_mean, row.width)
    out[<int>POSITIVE_WEIGHT] = user.pair * user.negatives
    out[<int>POSITIVE_TARGET] = user.pair * user.negatives * (margin + negative_score)
    out[<int>NEGATIVE_WEIGHT] = gram_weight(user)
    out[<int>NEGATIVE_TARGET] = (user.pair * user.positives * (positive_score - margin)
                                 + user.rir_weight * user.negatives * negative_score)
