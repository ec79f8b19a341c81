"""Coordinate descent on codes, held as padded float32 rows of -1 and +1.

A row's problem is the square loss's, with the whole Gram matrix, since codes can't be rotated.
`sharpness` lists one number for each sweep. At infinity, a bit flips when that lowers the
objective. Otherwise it takes its mean at that inverse temperature, between -1 and 1.
"""

from libc.math cimport INFINITY, fabs, sqrtf
from libc.stdint cimport int32_t, int64_t

from .primitives cimport (
    PANEL, Row, add_scaled, dot, gather_add, gather_columns, gather_dots, padded, set_product,
    set_scaled, set_zero,
)
from .ridge cimport COORDINATES, longest_row, prepare
from .users cimport User, gram_weight, point_at, pose_square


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
    cdef int found = 0
    set_product(1, x, row.residual, row.width, row.product)
    for e in range(codes, row.count):
        set_product(row.weights[e], row.vectors[e], row.vectors[e], row.width, row.temporary)
        add_scaled(1, row.temporary, row.product, row.width, row.product)
    for k in range(row.factors):
        found |= (row.product[k] < limit) | (x[k] * x[k] != 1)
    return found


cdef Py_ssize_t sweep(
    Row[float]& row, Gram gram, float* x, Py_ssize_t codes, double stiffness, double margin,
    const double* sharpness, Py_ssize_t sweeps,
) noexcept nogil:
    """Returns the number of changes, and leaves each entry's change of score in row.scores.

    `stiffness` is the part of A's diagonal that comes from codes: the same for every bit.
    """
    # Gains within float32's rounding are not taken, so that no bit can flip back and forth.
    cdef double tolerance = 2e-6 * (margin + row.factors) * fabs(stiffness)
    if sharpness[0] == INFINITY and not would_flip(row, x, codes, stiffness, tolerance):
        return 0
    cdef Py_ssize_t turn, k, changes = 0, before, span = padded(row.count), width = row.width
    cdef const float* column
    cdef float field, change, gain
    cdef bint hard
    set_zero(row.scores, span)
    set_zero(row.weights + row.count, span - row.count)
    for turn in range(sweeps):
        before, hard = changes, sharpness[turn] == INFINITY
        gain = sharpness[turn] / stiffness if stiffness > 0 else 0
        for k in range(row.factors):
            if k % PANEL == 0:
                gather_columns(row.vectors, row.count, k, span, row.work)
            column = row.work + k % PANEL * span
            # The pull on this bit from everything but itself.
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
    float[:, ::1] codes,  # in and out
    double[::1] score_sums,  # out: over each user's items
    const int64_t[::1] indptr,
    const int32_t[::1] indices,
    const double[:, ::1] user_weights,
    const float[:, ::1] pulls,  # or None: added to each row's b
    const float[:, ::1] fixed,
    const float[:, ::1] gram_matrix,
    const float[::1] total,
    double total_weight,
    Py_ssize_t bits,
    double margin,
    const double[::1] sharpness,
):
    """Returns the number of changes."""
    cdef Row[float] row
    prepare(row, longest_row(indptr), bits, COORDINATES)
    cdef Gram gram = read_gram(row, gram_matrix)
    cdef const float* pull = NULL
    cdef const float* ones = NULL
    cdef float* x
    cdef User user
    cdef Py_ssize_t u, k, count, changes = 0
    cdef double stiffness
    with nogil:
        for u in range(codes.shape[0]):
            x = &codes[u, 0]
            user = (<const User*>&user_weights[u, 0])[0]
            if pulls is not None:
                pull = &pulls[u, 0]
            if user.positives == 0:  # no pair, so only the pull has a say
                score_sums[u] = 0
                for k in range(bits):
                    if fabs(x[k]) != 1 or pull and x[k] * pull[k] < 0:
                        x[k] = -1 if pull and pull[k] < 0 else 1
                        changes += 1
                continue
            count, gram.weight = indptr[u + 1] - indptr[u], gram_weight(user)
            point_at(row, &indices[indptr[u]], count, &fixed[0, 0])
            set_zero(row.residual, row.width)
            add_gram_product(row, gram, -gram.weight, x, row.residual)
            pose_square(row, user, &indices[indptr[u]], ones, ones, &total[0], margin, pull, x)
            stiffness = gram.weight * (total_weight - count) + user.pair * user.negatives * count
            changes += sweep(
                row, gram, x, count, stiffness, margin, &sharpness[0], sharpness.shape[0])
            score_sums[u] = dot(x, row.positive_mean, row.width) * user.positives
    return changes


def flip_items(
    float[:, ::1] codes,  # in and out
    const int64_t[::1] indptr,
    const int32_t[::1] indices,
    const float[:, ::1] pulls,
    const float[:, ::1] fixed,
    const double[:, ::1] user_weights,  # a row for each row of `fixed`
    const float[:, ::1] gram_matrix,  # weighted by each user's curvature on an item it lacks
    const float[:, ::1] spread_matrix,  # weighted by the regulariser's pair weight
    double total_weight,  # the sum of gram_matrix's weights
    double[::1] score_sums,  # from flip_users
    float[::1] total,  # of all item codes
    double[::1] shared,  # the b of an item that nobody has, with its own score still in the sums
    bint running,  # keep those three up to date; rows can't then be split among threads
    Py_ssize_t bits,
    double margin,
    const double[::1] sharpness,
):
    """Returns the number of changes."""
    cdef Row[float] row
    prepare(row, longest_row(indptr), bits, COORDINATES)
    cdef Gram gram = read_gram(row, gram_matrix), spread = read_gram(row, spread_matrix)
    cdef const int32_t* ids = &indices[0] if indices.shape[0] else <const int32_t*>NULL
    cdef const int32_t* users
    cdef const User* user
    cdef float* x
    cdef Py_ssize_t item, e, k, changed, changes = 0, width = row.width
    cdef double stiffness, own, others, weight
    with nogil:
        for item in range(codes.shape[0]):
            x, users = &codes[item, 0], ids + indptr[item]
            point_at(row, users, indptr[item + 1] - indptr[item], &fixed[0, 0])
            gather_dots(row.vectors, row.count, &total[0], width, row.targets)
            gather_dots(row.vectors, row.count, x, width, row.scores)
            stiffness = total_weight
            for e in range(row.count):
                user = <const User*>&user_weights[users[e], 0]
                own = score_sums[users[e]]
                others = row.targets[e] - own
                weight = user.pair * user.negatives - gram_weight(user[0])
                row.amounts[e] = (
                    user.pair * (margin * (user.negatives + user.positives) + others - own)
                    - user.spread * others - weight * row.scores[e])
                row.weights[e] = weight + user.spread
                stiffness += row.weights[e]
            for k in range(width):
                row.residual[k] = shared[k] + (0 if pulls is None else pulls[item, k])
            gather_add(row.vectors, row.count, row.amounts, width, row.residual)
            add_gram_product(row, gram, -1, x, row.residual)
            add_gram_product(row, spread, -1, x, row.residual)
            set_scaled(1, x, width, row.step)
            changed = sweep(
                row, gram, x, row.count, stiffness, margin, &sharpness[0], sharpness.shape[0])
            changes += changed
            if not (running and changed):
                continue

            add_scaled(-1, row.step, x, width, row.step)
            add_scaled(1, row.step, &total[0], width, &total[0])
            for e in range(row.count):
                user = <const User*>&user_weights[users[e], 0]
                score_sums[users[e]] += row.scores[e]
                row.amounts[e] = (user.pair - user.spread) * row.scores[e]
            set_zero(row.product, width)
            gather_add(row.vectors, row.count, row.amounts, width, row.product)
            add_gram_product(row, spread, 1, row.step, row.product)
            for k in range(width):
                shared[k] += row.product[k]
    return changes
