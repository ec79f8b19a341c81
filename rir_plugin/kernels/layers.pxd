# What the kernels call in simd/network.h, which documents it.

from .arguments cimport start_of


cdef extern from "simd/network.h" nogil:
    cdef struct Network:
        const float* of_signals
        const float* of_context
        const float* output
        Py_ssize_t signals, context, hidden
        float bound

    void add_rows(
        const float* amounts, const float* rows, Py_ssize_t count, Py_ssize_t width, float* out)
    void add_linear_terms(
        const float* signals, const float* scaling, const float* weights, const float* upcoming,
        Py_ssize_t count, Py_ssize_t size, float* scaled, float* scores)
    void set_hidden_bias(const Network& network, const float* context, float* bias)
    void set_corrections(
        const Network& network, const float* signals, Py_ssize_t count, Py_ssize_t stride,
        const float* bias, float* units, float* corrections)
    void set_softmax_slopes(const float* hits, Py_ssize_t count, float* scores)
    void add_gradient(
        const Network& network, const float* signals, Py_ssize_t count, Py_ssize_t stride,
        const float* context, float* corrections, const float* outer, float* units,
        float* work, Network& slopes)
    void adam_step(
        float rate, Py_ssize_t step, float decay, Py_ssize_t size, float* gradient,
        float* means, float* squares, float* values)


cdef inline Network read_network(network) except *:
    """Reads the tuple Network. None gives one with no hidden unit and a bound of 0."""
    if network is None:
        return Network(NULL, NULL, NULL, 0, 0, 0, 0)
    of_signals, of_context, output, bound = network
    return Network(
        <const float*>start_of(of_signals), <const float*>start_of(of_context),
        <const float*>start_of(output), len(of_signals), len(of_context) - 1, len(output), bound)
