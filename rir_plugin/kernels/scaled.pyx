"""Chooses an item's signs and scale so that users score it as they score its floats."""

from libc.math cimport fabs

from .arguments cimport COORDINATES, RowBlock, read_rows
from .primitives cimport (
    PANEL, Row, add_scaled, dot, gather_add, gather_columns, gather_dots, padded, set_zero,
)
from .ridge cimport prepare
from .users cimport point_at


def flip_items(
    float[:, ::1] signs, float[::1] scales, const float[:, ::1] floats, audiences,
    const float[:, ::1] users, const float[:, ::1] gram, Py_ssize_t bits, int sweeps,
):
    """Lowers (s x - z)'A(s x - z), where A is `gram` plus the outer products of the item's users.

    For signs x and b = Az, the best scale s is b'x / x'Ax, so a bit flips when that raises
    (b'x)^2 / x'Ax.

    Args:
        signs: In and out, float32 [rows, width]: x.
        scales: Out, float32 [rows]: s, never below 0.
        floats: In, float32 [rows, width]: z.
        audiences: In, RowBlock of the items' users, without values.
        users: In, float32 [columns, width].
        gram: In, float32 [width, width].
        bits: In.
        sweeps: In: over the bits, at most.
    """
    cdef RowBlock[float] rows
    read_rows(rows, audiences)
    cdef Row[float] row
    prepare(row, rows.longest, bits, COORDINATES)
    cdef Py_ssize_t item, k, span, width = row.width
    cdef const float** gram_rows = <const float**>row.scratch.take(width, sizeof(float*))
    for k in range(width):
        gram_rows[k] = &gram[k, 0]
    cdef const float* column
    cdef float* x
    cdef double gain, curvature, new_gain, new_curvature
    cdef bint changed
    with nogil:
        for item in range(rows.count):
            point_at(row, rows.indices + rows.indptr[item],
                     rows.indptr[item + 1] - rows.indptr[item], &users[0, 0])
            x, span = &signs[item, 0], padded(row.count)
            # b is in row.residual, gram x in row.product, and the users' scores of x in row.scores.
            set_zero(row.residual, width)
            gather_add(gram_rows, bits, &floats[item, 0], width, row.residual)
            gather_dots(row.vectors, row.count, &floats[item, 0], width, row.targets)
            gather_add(row.vectors, row.count, row.targets, width, row.residual)
            set_zero(row.product, width)
            gather_add(gram_rows, bits, x, width, row.product)
            gather_dots(row.vectors, row.count, x, width, row.scores)
            set_zero(row.scores + row.count, span - row.count)
            set_zero(row.work, PANEL * span)
            gain = dot(row.residual, x, width)
            curvature = dot(row.product, x, width) + dot(row.scores, row.scores, span)
            for _ in range(sweeps):
                changed = False
                for k in range(bits):
                    if k % PANEL == 0:
                        gather_columns(row.vectors, row.count, k, span, row.work)
                    column = row.work + k % PANEL * span
                    new_gain = gain - 2 * x[k] * row.residual[k]
                    new_curvature = curvature + 4 * (
                        gram[k, k] + dot(column, column, span)
                        - x[k] * (row.product[k] + dot(column, row.scores, span)))
                    # Gains within rounding are not taken, so that no bit flips back and forth.
                    if new_curvature > 0 and new_gain * fabs(new_gain) * curvature > (
                        (gain + 1e-6 * fabs(gain)) * fabs(gain) * new_curvature
                    ):
                        add_scaled(-2 * x[k], column, row.scores, span, row.scores)
                        add_scaled(-2 * x[k], gram_rows[k], row.product, width, row.product)
                        x[k], gain, curvature, changed = -x[k], new_gain, new_curvature, True
                if not changed:
                    break
            scales[item] = gain / curvature if gain > 0 and curvature > 0 else 0
