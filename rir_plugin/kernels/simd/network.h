// The hybrid's second stage: one hidden layer of rectified units, whose output is squashed into a
// bounded correction. An item's correction has the same bits whatever items are beside it.
#pragma once
#include "matrix.h"

namespace {

struct Network {  // as in arguments.py
    const float *of_signals, *of_context, *output;
    Index signals, context, hidden;
    float bound;
};

// What a query's context and the bias add to the hidden units of all its items.
RIR_INLINE void set_hidden_bias(const Network& network, const float* context, float* bias) {
    const Index hidden = network.hidden;
    std::copy_n(network.of_context + network.context * hidden, hidden, bias);
    for (Index k = 0; k < network.context; ++k)
        add_scaled(context[k], network.of_context + k * hidden, bias, hidden, bias);
}

// Sets the hidden units and the corrections of `count` items, whose signals lie `stride` apart.
RIR_INLINE void set_corrections(const Network& network, const float* signals, Index count,
                                Index stride, const float* bias, float* units,
                                float* corrections) {
    const Index hidden = network.hidden;
    multiply<Into::assign>(Left<float>{signals, stride, 1},
                           Right<float>{network.of_signals, PANEL, hidden}, count, hidden,
                           network.signals, units, hidden);
    for (Index i = 0; i < count; ++i, units += hidden) {
        RIR_EACH_VECTOR_OF(float, k, hidden) {
            const auto sum = load(units + k) + load(bias + k);
            store(units + k, sum > 0 ? sum : 0);
        }
        corrections[i] = dot(units, network.output, hidden);
    }
    for (Index i = 0; i < count; ++i)
        corrections[i] *= network.bound / std::sqrt(1 + corrections[i] * corrections[i]);
}

// e^x for x up to 0, to four digits.
RIR_INLINE Vector<float> exp_below_zero(Vector<float> x) {
    x = (x > -40 ? x : -40) * 1.44269504f;
    const auto whole = __builtin_convertvector(x - 0.5f, Vector<int32_t>);
    const auto part = x - __builtin_convertvector(whole, Vector<float>);
    const auto power = 1 + part * (0.693147f + part * (0.240226f + part * (0.0555f + part * 0.0096f)));
    return power * (Vector<float>)((whole + 127) << 23);
}

// Turns scores into the slopes of the softmax's cross-entropy. `count` is a multiple of PANEL.
RIR_INLINE void set_softmax_slopes(const float* hits, Index count, float* scores) {
    const float best = *std::max_element(scores, scores + count);
    RIR_EACH_VECTOR_OF(float, k, count) store(scores + k, exp_below_zero(load(scores + k) - best));
    const float scale = total_of(hits, count) / total_of(scores, count);
    RIR_EACH_VECTOR_OF(float, k, count) store(scores + k, scale * load(scores + k) - load(hits + k));
}

// Adds the gradient of one list to `slopes`, which is laid out as the network. It takes the units
// and the corrections of set_corrections, and the slopes of the corrections. `units` is spoilt.
RIR_INLINE void add_gradient(const Network& network, const float* signals, Index count,
                             Index stride, const float* context, const float* corrections,
                             const float* outer, float* units, float* work, Network& slopes) {
    const Index hidden = network.hidden;
    float *of_output = const_cast<float*>(slopes.output), *row = units;
    set_zero(work, hidden);
    for (Index i = 0; i < count; ++i, row += hidden) {
        const float share = corrections[i] / network.bound;
        const float left = std::max(1 - share * share, 0.f);
        const float inner = outer[i] * network.bound * left * std::sqrt(left);
        RIR_EACH_VECTOR_OF(float, k, hidden) {
            const auto unit = load(row + k);
            const auto back = unit > 0 ? inner * load(network.output + k) : 0;
            store(of_output + k, fused(splat(inner), unit, load(of_output + k)));
            store(work + k, load(work + k) + back);
            store(row + k, back);
        }
    }
    multiply<Into::add>(Left<float>{signals, 1, stride}, Right<float>{units, PANEL, hidden},
                        network.signals, hidden, count, const_cast<float*>(slopes.of_signals),
                        hidden);
    float* of_context = const_cast<float*>(slopes.of_context);
    for (Index k = 0; k <= network.context; ++k, of_context += hidden)
        add_scaled(k < network.context ? context[k] : 1, work, of_context, hidden, of_context);
}

// One step of AdamW, which leaves the gradient at 0. `size` is a multiple of PANEL.
RIR_INLINE void adam_step(float rate, Index step, float decay, Index size, float* gradient,
                          float* means, float* squares, float* values) {
    const float corrected = rate * std::sqrt(1 - std::pow(0.99, step)) / (1 - std::pow(0.9, step));
    for (Index k = 0; k < size; ++k) {
        // The small terms keep the averages out of the subnormal numbers, which are slow.
        means[k] = (0.9f * means[k] + 0.1f * gradient[k] + 1e-20f) - 1e-20f;
        squares[k] = 0.99f * squares[k] + 0.01f * gradient[k] * gradient[k] + 1e-12f;
    }
    for (Index k = 0; k < size; ++k)
        values[k] -= corrected * means[k] / std::sqrt(squares[k]) + rate * decay * values[k];
    set_zero(gradient, size);
}

}  // namespace
