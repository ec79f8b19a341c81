// Four bits for each number of a vector: enough to rule out nearly every item, from an eighth of
// the bytes. A number is about scale * (cell - 7.5), with a cell from 0 to 15.
// A block holds 64 items, eight numbers at a time: 4 bytes of each item, with numbers 0 to 3 in
// the low halves and 4 to 7 in the high ones.
#pragma once
#include "gather.h"

namespace {

constexpr Index SKETCH_BLOCK = 64, GROUP_BYTES = 4 * SKETCH_BLOCK;
// Outside these lengths, products leave float32's range, so nothing is ruled out.
constexpr double SHORTEST = 1e-12, LONGEST = 1e12;

RIR_INLINE Index sketch_groups(Index depth) { return (depth + 7) / 8; }

// `out` has room for a padded vector, and its padding is 0.
template <class T>
RIR_INLINE void set_direction(const T* vector, const T* centre, Index depth, T* out) {
    for (Index k = 0; k < depth; ++k) out[k] = vector[k] - centre[k];
    T length = std::sqrt(dot(out, out, padded(depth)));
    if (length > 0)
        RIR_EACH_VECTOR(k, padded(depth)) store(out + k, load(out + k) / length);
}

// Writes one item's cells. Returns the length of what they miss, in units of its scale.
template <class T>
float sketch_item(const T* vector, Index depth, uint8_t* cells, float* scale) {
    T largest = 0;
    for (Index k = 0; k < depth; ++k) largest = std::max(largest, std::abs(vector[k]));
    *scale = 1;
    if (!(largest < LONGEST)) return INFINITY;
    *scale = std::max(largest / 8, T(1e-17));
    T inverse = 1 / T(*scale), missed[8] = {};
    for (Index first = 0; first < depth; first += 8, cells += GROUP_BYTES) {
        T part[8] = {};
        int cell[8];
        if (depth - first >= 8) std::copy_n(vector + first, 8, part);
        else std::copy_n(vector + first, depth - first, part);
        for (Index k = 0; k < 8; ++k) {
            T place = part[k] * inverse + 8;
            cell[k] = std::min(int(place), 15);
            missed[k] += (place - cell[k] - T(0.5)) * (place - cell[k] - T(0.5));
        }
        for (Index k = 0; k < 4; ++k) cells[k] = cell[k] | cell[k + 4] << 4;
    }
    T total = 0;
    for (T part : missed) total += part;
    return std::sqrt(total) * 1.01;
}

// No score is above scale * (gain * (levels . cells) + offset + length * missed).
struct SketchedQuery {
    double gain, offset, length;
};

template <class T>
SketchedQuery sketch_query(const T* query, Index depth, int8_t* levels) {
    double largest = 0, squares = 0, missed = 0, sum = 0;
    for (Index k = 0; k < depth; ++k) {
        largest = std::max(largest, std::abs(double(query[k])));
        squares += double(query[k]) * query[k];
    }
    if (!(SHORTEST < largest && largest < LONGEST)) return {0, INFINITY, INFINITY};
    double gain = largest / 127, inverse = 127 / largest;
    for (Index k = 0; k < depth; ++k) {
        levels[k] = int(query[k] * inverse + 128.5) - 128;
        missed += (query[k] - gain * levels[k]) * (query[k] - gain * levels[k]);
        sum += levels[k];
    }
    // For the rounding in a score, and in its bound.
    double length = std::sqrt(squares), rounding = length * (depth + 32) * 2.4e-7;
    double offset = 8 * std::sqrt(depth) * (std::sqrt(missed) + rounding) - 7.5 * gain * sum;
    return {gain, offset, length + rounding};
}

using Shorts = Vector<int16_t>;
using Integers = Vector<int32_t>;

// Two sums for each item, of its eight cells times `levels`.
RIR_INLINE Shorts cell_products(const uint8_t* cells, const int8_t* levels) {
    auto both = (Vector<uint16_t>)load(cells);
#if defined(__AVX2__)
    int32_t words[2];
    std::memcpy(words, levels, 8);
    auto times = [](Vector<uint16_t> four, int32_t word) {
#if defined(__AVX512BW__)
        return (Shorts)_mm512_maddubs_epi16((__m512i)four, _mm512_set1_epi32(word));
#else
        return (Shorts)_mm256_maddubs_epi16((__m256i)four, _mm256_set1_epi32(word));
#endif
    };
    return times(both & 0x0f0f, words[0]) + times(both >> 4 & 0x0f0f, words[1]);
#else
    auto pairs = [=](int k) {
        return (Shorts)splat(uint32_t(uint16_t(levels[k])) | uint32_t(levels[k + 2]) << 16);
    };
    return (Shorts)(both & 15) * pairs(0) + (Shorts)(both >> 4 & 15) * pairs(4) +
           (Shorts)(both >> 8 & 15) * pairs(1) + (Shorts)(both >> 12) * pairs(5);
#endif
}

RIR_INLINE Integers pair_sums(Shorts pairs) {
#if defined(__AVX512BW__)
    return (Integers)_mm512_madd_epi16((__m512i)pairs, _mm512_set1_epi16(1));
#elif defined(__AVX2__)
    return (Integers)_mm256_madd_epi16((__m256i)pairs, _mm256_set1_epi16(1));
#else
    return ((Integers)pairs >> 16) + ((Integers)((Vector<uint32_t>)pairs << 16) >> 16);
#endif
}

// levels . cells for four vectors of a block's items, from item `first` on.
RIR_INLINE void cell_totals(const uint8_t* cells, Index first, Index groups, const int8_t* levels,
                            Vector<float>* out) {
    Integers totals[4] = {};
    for (Index start = 0; start < groups; start += 4) {  // as many as 16 bits can add up
        Shorts sums[4] = {};
        for (Index g = start; g < std::min(start + 4, groups); ++g) {
            RIR_UNROLL for (Index v = 0; v < 4; ++v) {
                const uint8_t* at = cells + g * GROUP_BYTES + 4 * (first + v * LANES<float>);
                if (v * VECTOR_BYTES % 64 == 0) __builtin_prefetch(at + 4096);
                sums[v] += cell_products(at, levels + 8 * g);
            }
        }
        RIR_UNROLL for (Index v = 0; v < 4; ++v) totals[v] += pair_sums(sums[v]);
    }
    RIR_UNROLL for (Index v = 0; v < 4; ++v) out[v] = __builtin_convertvector(totals[v], Vector<float>);
}

// Appends the places of those four vectors whose bound reaches `threshold`.
RIR_INLINE int32_t* list_reaching(const Vector<float>* bounds, float threshold, Index first,
                                  int32_t* places) {
    Integers reached[4];
    RIR_UNROLL for (Index v = 0; v < 4; ++v) reached[v] = bounds[v] >= threshold;
    if (__builtin_expect(!any_lane(reached[0] | reached[1] | reached[2] | reached[3]), 1)) return places;
    RIR_UNROLL for (Index v = 0; v < 4; ++v)
        for (uint32_t bits = lane_bits(reached[v]); bits; bits &= bits - 1)
            *places++ = first + v * LANES<float> + __builtin_ctz(bits);
    return places;
}

// Lists the places in a block whose bound reaches `threshold`, and returns how many there are.
RIR_INLINE Index sketch_survivors(const uint8_t* cells, const float* scales, float missed,
                                  Index groups, const int8_t* levels, const SketchedQuery& query,
                                  float threshold, int32_t* places) {
    const float gain = query.gain, offset = query.offset + query.length * missed;
    int32_t* next = places;
    for (Index first = 0; first < SKETCH_BLOCK; first += 4 * LANES<float>) {
        Vector<float> bounds[4];
        cell_totals(cells, first, groups, levels, bounds);
        RIR_UNROLL for (Index v = 0; v < 4; ++v)
            bounds[v] = load(scales + first + v * LANES<float>) * (gain * bounds[v] + offset);
        next = list_reaching(bounds, threshold, first, next);
    }
    return next - places;
}

// How far a computed cosine, or a direction's length, may be from the true one.
RIR_INLINE double cosine_error(Index depth) { return (depth + 32) * 4.8e-7; }

// The most that a direction can score, if its cosine with an axis is at least `opening`, and the
// query's is `along`.
RIR_INLINE double cone_bound(double along, double opening, Index depth) {
    const double error = 2 * cosine_error(depth);
    along += error, opening -= error;
    if (!(along < opening)) return INFINITY;
    return along * opening + std::sqrt((1 - along * along) * (1 - opening * opening)) + error;
}

constexpr Index RESCORED = 8;

// The dot products of some rows with a query, to the bit as `tile` adds them up.
template <Index Rows, class T>
RIR_INLINE void exact_dots(const T* const* rows, const T* query, Index depth, T* scores) {
    T sums[Rows] = {};
    for (Index k = 0; k < depth; ++k) {
        RIR_UNROLL for (Index r = 0; r < Rows; ++r) {
#if defined(__AVX2__) || defined(__aarch64__)
            sums[r] = std::fma(rows[r][k], query[k], sums[r]);
#else
            sums[r] += rows[r][k] * query[k];
#endif
        }
    }
    std::copy_n(sums, Rows, scores);
}

// A bound that is only rounding away from the score. Added up in any order, it is much quicker.
template <bool Centred, class T>
RIR_INLINE double near_score(const T* row, const T* centre, const T* query, double query_length,
                             Index depth) {
    Vector<T> products = {}, squares = {};
    Index k = 0;
    for (; k + LANES<T> <= depth; k += LANES<T>) {
        Vector<T> part = Centred ? load(row + k) - load(centre + k) : load(row + k);
        products = fused(part, load(query + k), products), squares = fused(part, part, squares);
    }
    T product = sum_lanes<T>(products), square = sum_lanes<T>(squares);
    for (; k < depth; ++k) {
        T part = Centred ? row[k] - centre[k] : row[k];
        product += part * query[k], square += part * part;
    }
    if (!(SHORTEST * SHORTEST < square && square < LONGEST * LONGEST)) return INFINITY;
    const double rounding = query_length * (depth + 8) * 4.8e-7;
    return Centred ? product / std::sqrt(square) + rounding : product + std::sqrt(square) * rounding;
}

// Scores RESCORED rows; those that can't reach `threshold` get minus infinity. With a `centre`, the
// rows count by their directions from it, and `work` holds those.
template <class T>
void rescore_rows(const T* vectors, const T* centre, Index depth, const int32_t* ids,
                  const T* query, double query_length, double threshold, T* work, double* scores) {
    const T* rows[RESCORED];
    Index places[RESCORED + 1], count = 0;
    RIR_UNROLL for (Index r = 0; r < RESCORED; ++r) {
        const T* row = vectors + ids[r] * depth;
        double bound = centre ? near_score<true>(row, centre, query, query_length, depth)
                              : near_score<false>(row, centre, query, query_length, depth);
        scores[r] = -INFINITY, places[count] = r;
        count += !(bound < threshold);
    }
    if (!count) return;
    for (Index r = 0; r < count; ++r) {
        rows[r] = vectors + ids[places[r]] * depth;
        if (!centre) continue;
        set_direction(rows[r], centre, depth, work + r * padded(depth));
        rows[r] = work + r * padded(depth);
    }
    std::fill(rows + count, rows + RESCORED, rows[0]);
    T exact[RESCORED];
    if (count <= 2) exact_dots<2>(rows, query, depth, exact);
    else exact_dots<RESCORED>(rows, query, depth, exact);
    for (Index r = 0; r < count; ++r) scores[places[r]] = exact[r];
}

}  // namespace
