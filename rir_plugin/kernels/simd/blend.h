// The hybrid's score: length * (taste . direction) + likeness . direction + lift. One sketch of the
// directions bounds both products.
#pragma once
#include "sketch.h"

namespace {

// values = log(1 + scale * values), to five digits. `size` is a multiple of PANEL.
RIR_INLINE void set_log1p(float scale, Index size, float* values) {
    for (Index k = 0; k < size; k += LANES<float>) {
        auto bits = (Integers)(1 + scale * load(values + k));
        auto exponent = __builtin_convertvector((bits >> 23) - 127, Vector<float>);
        auto mantissa = (Vector<float>)((bits & 0x7fffff) | 0x3f800000);
        auto t = (mantissa - 1) / (mantissa + 1), square = t * t;
        auto series = 2 + square * (2.f / 3 + square * (2.f / 5 + square * (2.f / 7)));
        store(values + k, exponent * 0.69314718f + t * series);
    }
}

// Directions are short, so a query of zeros needs no care.
RIR_INLINE SketchedQuery sketch_for_directions(const float* query, Index depth, int8_t* levels) {
    if (std::all_of(query, query + depth, [](float value) { return value == 0; })) return {};
    return sketch_query(query, depth, levels);
}

// As sketch_survivors. The two queries' levels lie `groups` * 8 apart.
RIR_INLINE Index blend_survivors(const uint8_t* cells, const float* scales, float missed,
                                 const float* lengths, const float* added, Index groups,
                                 const int8_t* levels, const SketchedQuery* queries, float threshold,
                                 int32_t* places) {
    float gains[2], offsets[2];
    for (int q = 0; q < 2; ++q) {
        gains[q] = queries[q].gain;
        offsets[q] = std::min(queries[q].offset + queries[q].length * missed, 1e30);
    }
    threshold -= 1e-5f * std::abs(threshold);  // for the rounding of the sum
    int32_t* next = places;
    for (Index first = 0; first < SKETCH_BLOCK; first += 4 * LANES<float>) {
        Vector<float> bounds[4], others[4];
        cell_totals(cells, first, groups, levels, bounds);
        cell_totals(cells, first, groups, levels + 8 * groups, others);
        RIR_UNROLL for (Index v = 0; v < 4; ++v) {
            const Index at = first + v * LANES<float>;
            auto both = load(lengths + at) * (gains[0] * bounds[v] + offsets[0]) +
                        (gains[1] * others[v] + offsets[1]);
            bounds[v] = load(scales + at) * both + load(added + at);
        }
        next = list_reaching(bounds, threshold, first, next);
    }
    return next - places;
}

}  // namespace
