"""Products on blocks of padded factor rows."""

from .primitives cimport (
    OUTER_BATCH, PANEL, Row, Scratch, add_outer_products, gather_add, outer_products_work,
    pack_row, real, rotate_rows, rotate_work, set_zero,
)


def rotate(real[:, ::1] rows, const real[:, ::1] rotation):
    """rows = rows @ rotation.

    Args:
        rows: In and out, real [rows, width].
        rotation: In, real [width, width].
    """
    cdef Py_ssize_t width = rows.shape[1], k
    cdef Scratch scratch
    cdef real* packed = <real*>scratch.take(width * width, sizeof(real))
    cdef real* work = <real*>scratch.take(rotate_work(width), sizeof(real))
    with nogil:
        for k in range(width):
            pack_row(&rotation[k, 0], 1, width, width * PANEL, packed + k * PANEL)
        rotate_rows(&rows[0, 0], rows.shape[0], width, packed, work)


def add_moments(
    const real[:, ::1] rows, const real[:] gram_weights, const real[:] total_weights,
    real[:, ::1] gram, double[::1] total,
):
    """Adds the rows' weighted Gram matrix and weighted sum.

    Args:
        rows: In, real [rows, width].
        gram_weights: In, real [rows], with any stride; None for ones.
        total_weights: In, likewise.
        gram: In and out, real [width, width]; only its upper triangle is right.
        total: In and out, float64 [width].
    """
    cdef Py_ssize_t width = rows.shape[1], k, r, first = 0
    cdef Row[real] batch
    batch.allocate(OUTER_BATCH, width)
    batch.work = batch.take(outer_products_work(width))
    with nogil:
        while first < rows.shape[0]:
            batch.count = 0
            for r in range(first, min(first + OUTER_BATCH, rows.shape[0])):
                batch.add(&rows[r, 0], 1 if gram_weights is None else gram_weights[r],
                          1 if total_weights is None else total_weights[r])
            batch.close()
            set_zero(batch.temporary, width)
            gather_add(batch.vectors, batch.count, batch.targets, width, batch.temporary)
            for k in range(width):
                total[k] += batch.temporary[k]
            add_outer_products(
                batch.vectors, batch.count, batch.weights, width, batch.work, &gram[0, 0])
            first += batch.count
