"""Trains and runs the hybrid's second stage on lists whose signals are worked out."""

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from .layers cimport (
    Network, adam_step, add_gradient, add_linear_terms, add_rows, read_network, set_corrections,
    set_hidden_bias, set_softmax_slopes,
)
from .primitives cimport Scratch, add_scaled, padded


def corrections(network, const float[:, :, ::1] signals, const float[:, ::1] contexts,
                float[:, ::1] out):
    """Works out the second stage's correction of each candidate.

    Args:
        network: In, Network.
        signals: In, float32 [lists, candidates, signals or more].
        contexts: In, float32 [lists, context].
        out: Out, float32 [lists, candidates].
    """
    cdef Network layers = read_network(network)
    cdef Py_ssize_t count = signals.shape[1], row
    cdef Scratch scratch
    cdef float* bias = <float*>scratch.take((1 + count) * layers.hidden, 4)
    with nogil:
        for row in range(signals.shape[0] if count else 0):
            set_hidden_bias(layers, &contexts[row, 0], bias)
            set_corrections(layers, &signals[row, 0, 0], count, signals.shape[2], bias,
                            bias + layers.hidden, &out[row, 0])


cdef Network laid_out(
    float* values, Py_ssize_t signals, Py_ssize_t context, Py_ssize_t hidden, float bound
) noexcept nogil:
    cdef float* of_context = values + signals * hidden
    return Network(values, of_context, of_context + (context + 1) * hidden, signals, context,
                   hidden, bound)


def descend(lists, const float[:, ::1] scaling, shape, const int32_t[:, ::1] batches,
            const float[::1] rates, Py_ssize_t steps_taken, float decay, float[:, ::1] state):
    """Takes steps of AdamW on the softmax's cross-entropy over each list's candidates.

    A candidate's score is its offset, a linear term and the network's correction.

    Args:
        lists: In, TrainingLists, whose signals are padded to a multiple of 16.
        scaling: In, float32 [2, padded signals]: each signal is multiplied by the first row, and
            the second is added. The contexts are taken as they are.
        shape: In: the network's signals, its hidden units, which may be none, and its bound.
        batches: In, int32 [steps, batch]: the lists of each step.
        rates: In, float32 [steps].
        steps_taken: In: before this call.
        decay: In: the share of each value that a step takes away, over its rate.
        state: In and out, float32 [3, parameters]: the values, and Adam's two averages. The values
            are the padded linear weights, and then the arrays of a Network one after another.
    """
    cdef const float[:, :, ::1] signals = lists.signals
    cdef const float[:, ::1] contexts = lists.contexts
    cdef const float[:, ::1] offsets = lists.offsets
    cdef const float[:, ::1] hits = lists.hits
    cdef Py_ssize_t count = signals.shape[1], stride = signals.shape[2], size = state.shape[1]
    cdef Py_ssize_t used = shape[0], hidden = shape[1], context = contexts.shape[1]
    cdef Py_ssize_t step, place, row
    cdef float bound = shape[2]
    cdef Scratch scratch
    cdef float* gradient = <float*>scratch.take(size, 4)
    cdef float* scaled = <float*>scratch.take(count * stride, 4)
    cdef float* units = <float*>scratch.take((count + 1) * hidden, 4)
    cdef float* bias = units + count * hidden
    cdef float* corrected = <float*>scratch.take(2 * padded(count), 4)
    cdef float* scores = corrected + count
    cdef float* values = &state[0, 0]
    cdef Network network = laid_out(values + stride, used, context, hidden, bound)
    cdef Network slopes = laid_out(gradient + stride, used, context, hidden, bound)
    cdef const float* upcoming
    with nogil:
        for step in range(batches.shape[0]):
            for place in range(batches.shape[1]):
                row = batches[step, place]
                upcoming = &signals[batches[step, min(place + 1, batches.shape[1] - 1)], 0, 0]
                memcpy(scores, &offsets[row, 0], 4 * count)
                add_linear_terms(&signals[row, 0, 0], &scaling[0, 0], values, upcoming, count,
                                 stride, scaled, scores)
                if hidden:
                    set_hidden_bias(network, &contexts[row, 0], bias)
                    set_corrections(network, scaled, count, stride, bias, units, corrected)
                    add_scaled[float](1, corrected, scores, count, scores)
                set_softmax_slopes(&hits[row, 0], count, scores)
                add_rows(scores, scaled, count, stride, gradient)
                if hidden:
                    add_gradient(network, scaled, count, stride, &contexts[row, 0], corrected,
                                 scores, units, bias, slopes)
            adam_step(rates[step], steps_taken + step + 1, decay, size, gradient,
                      &state[1, 0], &state[2, 0], values)
