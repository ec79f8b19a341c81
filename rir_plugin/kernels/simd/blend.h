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

// Adds a row of the table to each item's two totals, by two weights.
RIR_INLINE void add_row(const int32_t* items, const float* values, Index count, float even,
                        float recent, float* totals) {
    using Two = VectorOf<float, 8>::type;
    const Two weights{even, recent};
    for (Index e = 0; e < count; ++e) reinterpret_cast<Two*>(totals)[items[e]] += weights * values[e];
}

// Gives a slot, from `size` on, to each item that has a total and no slot. Returns the new size.
RIR_INLINE Index touch_all(const float* totals, Index count, Index size, int32_t* slots,
                           int32_t* touched) {
    const Index first = size;
    for (Index item = 0; item < count; ++item) {
        touched[size] = item;
        size += (totals[2 * item] > 0) & (slots[item] == 0);
    }
    for (Index slot = first; slot < size; ++slot) slots[touched[slot]] = slot;
    return size;
}

// Adds an entry's three shares to a touched item's links: once if the entry is the last item's, and
// again by the weight of a recent item.
RIR_INLINE void add_link(const uint16_t* shares, bool is_last, float recent, float* links) {
    RIR_UNROLL for (int kind = 0; kind < 3; ++kind) {
        const float share = shares[kind] * (1.f / 65535);
        if (is_last) links[kind] = share;
        links[3 + kind] += recent * share;
    }
}

// Bounds a block's scores: `added`, and the most that the dense signals can add. The two queries'
// levels lie `groups` * 8 apart, and the first query is often all zeros.
RIR_INLINE void set_score_bounds(const uint8_t* cells, const float* scales, float missed,
                                 const float* lengths, const float* added, Index groups,
                                 const int8_t* levels, const SketchedQuery* queries,
                                 float* bounds) {
    float gains[2], offsets[2];
    for (int q = 0; q < 2; ++q) {
        gains[q] = queries[q].gain;
        offsets[q] = std::min(queries[q].offset + queries[q].length * missed, 1e30);
    }
    for (Index first = 0; first < SKETCH_BLOCK; first += 4 * LANES<float>) {
        Vector<float> tastes[4] = {}, others[4];
        if (gains[0]) cell_totals(cells, first, groups, levels, tastes);
        cell_totals(cells, first, groups, levels + 8 * groups, others);
        RIR_UNROLL for (Index v = 0; v < 4; ++v) {
            const Index at = first + v * LANES<float>;
            auto both = load(lengths + at) * (gains[0] * tastes[v] + offsets[0]) +
                        (gains[1] * others[v] + offsets[1]);
            store(bounds + at, load(scales + at) * both + load(added + at));
        }
    }
}

// Sets to minus infinity the values whose bit is not `wanted`.
RIR_INLINE void rule_out(const uint8_t* bits, bool wanted, Index count, float* values) {
    using Eight = VectorOf<int32_t, 32>::type;
    const Eight masks{1, 2, 4, 8, 16, 32, 64, 128};
    for (Index byte = 0; byte < (count + 7) / 8; ++byte) {
        const int32_t barred = wanted ? ~bits[byte] & 255 : bits[byte];
        if (!barred) continue;
        Eight held;
        std::memcpy(&held, values + 8 * byte, 32);
        const Eight is_barred = (masks & barred) != 0;
        held = (held & ~is_barred) | (is_barred & int32_t(0xff800000));
        std::memcpy(values + 8 * byte, &held, 32);
    }
}

// A value that about `wanted` of the values reach, and never fewer; or minus infinity. `count` and
// `folds` are multiples of a block, and `maxima` has room for `folds`.
RIR_INLINE float value_reached_by(const float* values, Index count, Index wanted, Index folds,
                                  float* maxima) {
    if (wanted >= folds) return -INFINITY;
    // The greatest of each fold are mostly the greatest of all, and are far fewer to go through.
    std::copy_n(values, folds, maxima);
    for (Index first = folds; first < count; first += folds)
        for (Index k = 0, end = std::min(folds, count - first); k < end; k += LANES<float>) {
            const auto held = load(maxima + k), next = load(values + first + k);
            store(maxima + k, next > held ? next : held);
        }
    // Bisects on the bits, in an order that follows the numbers'.
    auto number = [](uint32_t key) {
        key = key >> 31 ? key ^ 0x80000000u : ~key;
        float value;
        std::memcpy(&value, &key, 4);
        return value;
    };
    uint32_t key = 0;
    for (uint32_t bit = 1u << 31; bit >> 10; bit >>= 1) {
        Integers reaching{};
        const float trial = number(key | bit);
        for (Index k = 0; k < folds; k += LANES<float>) reaching -= load(maxima + k) >= trial;
        int32_t total = 0;
        for (Index lane = 0; lane < LANES<float>; ++lane) total += reaching[lane];
        if (total >= wanted) key |= bit;
        if (total >= wanted && total <= wanted + wanted / 8) break;
    }
    return key > 0x00800000u ? number(key) : -INFINITY;
}

// Lists the places of the finite values that reach `threshold`, and returns how many there are.
RIR_INLINE Index list_from(const float* values, Index count, float threshold, int32_t* places) {
    threshold = std::max(threshold, std::numeric_limits<float>::lowest());
    int32_t* next = places;
    for (Index first = 0; first < count; first += 4 * LANES<float>) {
        Vector<float> four[4];
        RIR_UNROLL for (Index v = 0; v < 4; ++v) four[v] = load(values + first + v * LANES<float>);
        next = list_reaching(four, threshold, first, next);
    }
    return next - places;
}

}  // namespace
