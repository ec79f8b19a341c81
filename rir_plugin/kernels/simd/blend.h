// The hybrid's score: length * (taste . direction) + likeness . direction + lift. Rounded copies of
// the directions bound both products.
#pragma once
#include "selection.h"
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

// Adds a row of the table to each item's two totals, by two weights. An item whose totals were 0
// joins the `size` items that are `reached`. Returns how many those then are.
RIR_INLINE Index add_row(const int32_t* items, const float* values, Index count, float even,
                         float recent, float* totals, int32_t* reached, Index size) {
    using Two = VectorOf<float, 8>::type;
    const Two weights{even, recent};
    _Pragma("GCC unroll 4") for (Index e = 0; e < count; ++e) {
        const int32_t item = reached[size] = items[e];
        Two& pair = reinterpret_cast<Two*>(totals)[item];
        uint32_t bits;
        std::memcpy(&bits, &pair, 4);
        size += !bits;
        pair += weights * values[e] + 1e-30f;  // so that no total stays 0, and no item is listed twice
    }
    return size;
}

// Lists the places in a row of the items that have a slot, and returns how many there are.
RIR_INLINE Index list_slotted(const int32_t* items, Index count, const int32_t* slots, int32_t* places) {
    Index size = 0;
    _Pragma("GCC unroll 4") for (Index e = 0; e < count; ++e) places[size] = e, size += slots[items[e]] != 0;
    return size;
}

RIR_INLINE void prefetch_row(const int32_t* items, const float* values, Index count) {
    for (Index e = 0; e < std::min<Index>(count, 256); e += 16)
        __builtin_prefetch(items + e), __builtin_prefetch(values + e);
}

// The products of an item's direction with a query's GROUP vectors, which lie one after another.
RIR_INLINE void set_likenesses(const float* vectors, const float* direction, Index size, float* out) {
    with_width(size, [=](auto width) __attribute__((always_inline)) {
        const float* group[] = {vectors, vectors + width, vectors + 2 * width, vectors + 3 * width};
        group_dots(group, direction, width, out);
    });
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

// A query in whole levels, whose product with a direction's byte fits in 16 bits. With a direction
// that is rounded to bytes, gain * (levels . bytes) + slack is at least their true product.
struct RoundedQuery {
    float gain, slack;
};

RIR_INLINE RoundedQuery round_query(const float* query, Index width, int16_t* levels) {
    float largest = 1e-20f;
    for (Index k = 0; k < width; ++k) largest = std::max(largest, std::abs(query[k]));
    const float scale = 255 / largest, root = std::sqrt(float(width)), missed = root * (0.5f / 127);
    for (Index k = 0; k < width; ++k) levels[k] = int(query[k] * scale + 256.5f) - 256;
    const float slack = std::sqrt(dot(query, query, width)) * missed + 0.5f * root / scale * (1 + missed);
    return {1 / (127 * scale), 1.02f * slack};
}

RIR_INLINE Integers byte_products(const int8_t* bytes, const int16_t* levels) {
#if defined(__AVX512BW__)
    const __m256i product = _mm256_madd_epi16(_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i*)bytes)),
                                              _mm256_loadu_si256((const __m256i*)levels));
    return (Integers)_mm512_zextsi256_si512(product);
#elif defined(__AVX2__)
    return (Integers)_mm256_madd_epi16(_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i*)bytes)),
                                       (__m256i)load(levels));
#else
    VectorOf<int8_t, 8>::type halves[2];
    std::memcpy(halves, bytes, PANEL);
    return pair_sums(__builtin_convertvector(halves[0], Shorts) * load(levels)) +
           pair_sums(__builtin_convertvector(halves[1], Shorts) * load(levels + 8));
#endif
}

// Bounds the scores of scattered items: `added`, and the most that the dense signals can add. It
// reads a quarter of what scoring does. The lists go on to a whole GROUP, and `items` for AHEAD more.
RIR_INLINE void set_close_bounds(const int8_t* rows, const float* lengths, Index size,
                                 const int16_t* levels, const RoundedQuery* queries,
                                 const int32_t* items, const float* added, Index count,
                                 float* bounds) {
    const RoundedQuery taste = queries[0], likeness = queries[1];
    with_width(size, [=](auto width) __attribute__((always_inline)) {
        for (Index first = 0; first < count; first += GROUP) {
            Vector<float> sums[GROUP];
            Quad own_lengths;
            RIR_UNROLL for (Index g = 0; g < GROUP; ++g) {
                const Index item = items[first + g], later = items[first + g + AHEAD];
                prefetch_vector(rows + later * width, width), __builtin_prefetch(lengths + later);
                Integers of_taste{}, of_likeness{};
                _Pragma("GCC unroll 8") for (Index k = 0, end = width; k < end; k += PANEL) {
                    of_taste += byte_products(rows + item * width + k, levels + k);
                    of_likeness += byte_products(rows + item * width + k, levels + width + k);
                }
                own_lengths[g] = lengths[item];
                sums[g] = fused(splat(lengths[item] * taste.gain), __builtin_convertvector(of_taste, Vector<float>),
                                likeness.gain * __builtin_convertvector(of_likeness, Vector<float>));
            }
            *(Quad*)(bounds + first) = *(const Quad*)(added + first) +
                                       (quad_sums(sums) + (own_lengths * taste.slack + likeness.slack));
        }
    });
}

// Bounds a shelf's scores by the sketch. The two queries' levels lie `groups` * 8 apart. Where even
// the `longest` item can gain little by the taste, each is taken to gain all that it can.
RIR_INLINE void set_shelf_bounds(const uint8_t* cells, const float* scales, float missed,
                                 const float* lengths, const float* biases, Index groups,
                                 const int8_t* levels, const SketchedQuery* queries, float longest,
                                 float* bounds) {
    float gains[2], offsets[2];
    for (int q = 0; q < 2; ++q) {
        gains[q] = queries[q].gain;
        offsets[q] = std::min(queries[q].offset + queries[q].length * missed, 1e30);
    }
    const bool is_slight = longest * queries[0].length <= 0.1 * queries[1].length;
    const float most = is_slight ? 1.001 * queries[0].length : 0;
    if (is_slight) gains[0] = offsets[0] = 0;
    for (Index first = 0; first < SKETCH_BLOCK; first += 4 * LANES<float>) {
        Vector<float> tastes[4] = {}, others[4];
        if (gains[0]) cell_totals(cells, first, groups, levels, tastes);
        cell_totals(cells, first, groups, levels + 8 * groups, others);
        RIR_UNROLL for (Index v = 0; v < 4; ++v) {
            const Index at = first + v * LANES<float>;
            auto both = load(lengths + at) * (gains[0] * tastes[v] + offsets[0]) +
                        (gains[1] * others[v] + offsets[1]);
            store(bounds + at, load(scales + at) * both + most * load(lengths + at) + load(biases + at));
        }
    }
}

// A value that about `wanted` of the values reach, and never fewer; or minus infinity. `count` and
// `folds` are multiples of PANEL, and `maxima` has room for `folds`.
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
