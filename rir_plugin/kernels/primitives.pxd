# What the kernels call in simd/. The headers document it.

from libc.stdint cimport int32_t

ctypedef fused real:
    float
    double


cdef extern from "simd/vector.h" nogil:
    const Py_ssize_t PANEL
    Py_ssize_t padded(Py_ssize_t size)
    T dot[T](const T* a, const T* b, Py_ssize_t size)
    void add_scaled[T](double scale, const T* a, const T* b, Py_ssize_t size, T* out)
    void set_scaled[T](double scale, const T* a, Py_ssize_t size, T* out)
    void set_product[T](double scale, const T* a, const T* b, Py_ssize_t size, T* out)
    T product_dot[T](const T* a, const T* b, Py_ssize_t size, T* out)
    void set_affine[T](double scale, const T* a, double shift, bint invert, Py_ssize_t size, T* out)
    T total_of[T](const T* values, Py_ssize_t count)
    void set_zero[T](T* out, Py_ssize_t size)


cdef extern from "simd/buffer.h" nogil:
    cdef cppclass Scratch:
        void* take(Py_ssize_t count, Py_ssize_t size) except +
        void* take_table(Py_ssize_t count, Py_ssize_t size) except +


cdef extern from "simd/gather.h" nogil:
    const Py_ssize_t AHEAD

    cdef cppclass Upcoming[T]:
        const T* matrix
        const int32_t* ids
        Py_ssize_t count

    void prefetch_vector[T](const T* vector, Py_ssize_t width)
    void gather_dots[T](const T** vectors, Py_ssize_t count, const T* x, Py_ssize_t size, T* scores)
    void gather_add[T](
        const T** vectors, Py_ssize_t count, const T* amounts, Py_ssize_t size, T* out)
    void gather_add_first[T](
        const T** vectors, Py_ssize_t count, const T* amounts, Py_ssize_t size, T* out)
    void gather_residual[T](
        const T** vectors, Py_ssize_t count, const T* weights, const T* targets, const T* x,
        Py_ssize_t size, T* out, T* sum)
    T gather_quadratic[T](
        const T** vectors, Py_ssize_t count, const T* weights, const T* x, Py_ssize_t size,
        Upcoming[T] upcoming)
    void gather_columns[T](
        const T** vectors, Py_ssize_t count, Py_ssize_t first, Py_ssize_t stride, T* columns)


cdef extern from "simd/matrix.h" nogil:
    const Py_ssize_t OUTER_BATCH
    void pack_row[T](const T* row, double scale, Py_ssize_t width, Py_ssize_t panel, T* packed)
    void multiply_packed[T](
        const T* rows, Py_ssize_t count, Py_ssize_t depth, const T* packed, Py_ssize_t columns,
        T* out)
    Py_ssize_t rotate_work(Py_ssize_t width)
    void rotate_rows[T](T* rows, Py_ssize_t count, Py_ssize_t width, const T* packed, T* work)
    Py_ssize_t outer_products_work(Py_ssize_t width)
    void add_outer_products[T](
        const T** vectors, Py_ssize_t count, const T* weights, Py_ssize_t width, T* work, T* out)
    void cholesky_solve[T](
        T* matrix, Py_ssize_t size, Py_ssize_t width, T* rest, T* inverse_pivots, T* x)


cdef extern from "simd/pairs.h" nogil:
    const Py_ssize_t PAIR_BLOCK

    cdef cppclass Pairs[T]:
        Py_ssize_t positives, negatives, blocks
        T* curvature
        void resize(Py_ssize_t positives, Py_ssize_t negatives, Py_ssize_t pair_block)
        void rescale(double weight, T* importances)
        void linearise(const T* scores, const T* importances, bint exact, T* weights, T* descents)
        void add_coupling(const T* values, T* out)
        Py_ssize_t coupling_work(Py_ssize_t width)
        void subtract_coupling(const T** vectors, Py_ssize_t width, T* work, T* matrix)
        double loss(const T* scores, const T* importances)


cdef extern from "simd/row.h" nogil:
    cdef cppclass Row[T]:
        Scratch scratch
        Py_ssize_t factors, width, capacity, count
        Pairs[T] pairs
        Upcoming[T] upcoming
        const T** vectors
        T* weights
        T* targets
        T* scores
        T* amounts
        T* no_targets
        T* diagonal
        T* preconditioner
        T* residual
        T* step
        T* direction
        T* product
        T* temporary
        T* origin
        T* positive_mean
        T* negative_mean
        T* mean_gap
        T* first_residual
        T* matrix
        T* work
        T* take(Py_ssize_t size) except +
        void allocate(Py_ssize_t entries, Py_ssize_t factors) except +
        void add(const T* vector, double weight, double target)
        void close()
