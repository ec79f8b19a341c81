// The hybrid's second stage: one hidden layer of rectified units, whose output is squashed into a
// bounded correction. An item's correction has the same bits whatever items are beside it.
#pragma once
#include "gather.h"
#include "matrix.h"

namespace {

struct Network {  // as in arguments.py
    const float *of_signals, *of_context, *output;
    Index signals, context, hidden;
    float bound;
};

// out += the sum of some rows, each times its amount. The sums stay in registers, or each row would
// wait for the store of the one before.
RIR_INLINE void add_rows(const float* amounts, const float* rows, Index count, Index width, float* out) {
    constexpr Index lanes = LANES<float>, parts = PANEL / lanes;
    for (Index k = 0; k < width; k += PANEL) {
        Vector<float> sums[parts];
        RIR_UNROLL for (Index v = 0; v < parts; ++v) sums[v] = load(out + k + v * lanes);
        for (Index i = 0; i < count; ++i)
            RIR_UNROLL for (Index v = 0; v < parts; ++v)
                sums[v] = fused(splat(amounts[i]), load(rows + i * width + k + v * lanes), sums[v]);
        RIR_UNROLL for (Index v = 0; v < parts; ++v) store(out + k + v * lanes, sums[v]);
    }
}

// Calls `pass` with a constant for the widths that a fit's lists and networks have.
template <class Pass>
RIR_INLINE void with_small_width(Index width, Pass pass) {
    if (width == 16) return pass(std::integral_constant<Index, 16>{});
    if (width == 32) return pass(std::integral_constant<Index, 32>{});
    pass(width);
}

// Standardises a list's signals, and adds their linear terms to its scores. `scaling` has the
// factors and then the shifts. The `upcoming` list is fetched meanwhile.
RIR_INLINE void add_linear_terms(const float* __restrict signals, const float* __restrict scaling,
                                 const float* __restrict weights, const float* upcoming, Index count,
                                 Index size, float* __restrict scaled, float* __restrict scores) {
    with_small_width(size, [&](auto width) __attribute__((always_inline)) {
        for (Index i = 0; i < count; ++i) {
            prefetch_vector(upcoming + i * width, width);
            float* row = scaled + i * width;
            RIR_EACH_VECTOR_OF(float, k, width)
                store(row + k, load(signals + i * width + k) * load(scaling + k) + load(scaling + width + k));
            scores[i] += dot(row, weights, width);
        }
    });
}

// What a query's context and the bias add to the hidden units of all its items.
RIR_INLINE void set_hidden_bias(const Network& network, const float* context, float* bias) {
    const Index hidden = network.hidden;
    std::copy_n(network.of_context + network.context * hidden, hidden, bias);
    add_rows(context, network.of_context, network.context, hidden, bias);
}

// Sets the hidden units and the corrections of `count` items, whose signals lie `stride` apart.
RIR_INLINE void set_corrections(const Network& network, const float* signals, Index count,
                                Index stride, const float* bias, float* units,
                                float* corrections) {
    const Index hidden = network.hidden;
    multiply<Into::assign>(Left<float>{signals, stride, 1},
                           Right<float>{network.of_signals, PANEL, hidden}, count, hidden,
                           network.signals, units, hidden);
    with_small_width(hidden, [&](auto width) __attribute__((always_inline)) {
        for (Index i = 0; i < count; ++i, units += width) {
            RIR_EACH_VECTOR_OF(float, k, width) {
                const auto sum = load(units + k) + load(bias + k);
                store(units + k, sum > 0 ? sum : 0);
            }
            corrections[i] = dot(units, network.output, width);
        }
    });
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
// and the corrections of set_corrections, and the slopes of the corrections. It spoils those two.
RIR_INLINE void add_gradient(const Network& network, const float* signals, Index count,
                             Index stride, const float* context, float* corrections,
                             const float* outer, float* units, float* work, Network& slopes) {
    const Index hidden = network.hidden;
    const float bound = network.bound;
    float* inner = corrections;  // the slopes before the squashing
    for (Index i = 0; i < count; ++i) {
        const float share = corrections[i] / bound, left = std::max(1 - share * share, 0.f);
        inner[i] = outer[i] * bound * left * std::sqrt(left);
    }
    add_rows(inner, units, count, hidden, const_cast<float*>(slopes.output));
    for (Index k = 0; k < hidden; k += LANES<float>) {
        const auto output = load(network.output + k);
        Vector<float> sum{};
        for (Index i = 0; i < count; ++i) {
            const auto back = load(units + i * hidden + k) > 0 ? inner[i] * output : 0;
            store(units + i * hidden + k, back);
            sum += back;
        }
        store(work + k, sum);
    }
    multiply<Into::add>(Left<float>{signals, 1, stride}, Right<float>{units, PANEL, hidden},
                        network.signals, hidden, count, const_cast<float*>(slopes.of_signals),
                        hidden);
    float* of_context = const_cast<float*>(slopes.of_context);
    with_small_width(hidden, [&](auto width) __attribute__((always_inline)) {
        for (Index k = 0; k <= network.context; ++k, of_context += width)
            add_scaled(k < network.context ? context[k] : 1, work, of_context, width, of_context);
    });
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
