// Scores of a float query against signs with a scale: scale * (|query|_1 - 2 * distance), where
// the distance adds up |query| over the bits that differ. Rounded down to bytes, it gives a bound.
// The codes lie in the tiles of hamming.h.
#pragma once
#include "hamming.h"

namespace {

constexpr Index SCALED_BLOCK = 256;
constexpr Index SPAN = 8;  // bytes of a code, whose distance is added up in one byte

struct ScaledQuery {
    double size, unit;  // |query|_1, rounded up; and what one step of a distance is at least
};

// Fills 16 entries for each 4-bit group: `sums` of the signed numbers, and `tables` to scan with.
RIR_INLINE ScaledQuery scale_query(const float* query, Index bits, double* sums, uint8_t* tables) {
    const Index groups = (bits + 7) / 8 * 2;
    double size = 0, widest = 0, span_size = 0;
    for (Index k = 0; k < bits; ++k) {
        span_size = (k % (8 * SPAN) ? span_size : 0) + std::abs(query[k]);
        size += std::abs(query[k]), widest = std::max(widest, span_size);
    }
    // Sums saturate, and a distance is about half the greatest, so the steps can be this fine.
    const double unit = widest > 0 ? widest / (bits > 8 * SPAN ? 400 : 640) : 1;
    for (Index group = 0; group < groups; ++group, sums += 16, tables += 16) {
        double part[4] = {}, best = 0;
        for (Index k = 0; k < 4 && 4 * group + k < bits; ++k) part[k] = query[4 * group + k];
        sums[0] = -(part[0] + part[1] + part[2] + part[3]);
        for (int k = 0; k < 4; ++k) {
            best += std::abs(part[k]);
            for (int low = 0; low < 1 << k; ++low) sums[low + (1 << k)] = sums[low] + 2 * part[k];
        }
        for (int nibble = 0; nibble < 16; ++nibble)
            tables[nibble] = std::clamp(int((best - sums[nibble]) * (0.5 / unit)), 0, 255);
    }
    return {size * (1 + 1e-6), unit};
}

RIR_INLINE float scaled_score(const uint8_t* code, Index bytes, float scale, const double* sums) {
    double low = 0, high = 0;
    for (Index b = 0; b < bytes; ++b, sums += 32)
        low += sums[code[b] & 15], high += sums[16 + (code[b] >> 4)];
    return (low + high) * scale;
}

RIR_INLINE Bytes add_saturating(Bytes a, Bytes b) {
#if defined(__AVX512BW__)
    return (Bytes)_mm512_adds_epu8((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
    return (Bytes)_mm256_adds_epu8((__m256i)a, (__m256i)b);
#elif defined(__SSE2__)
    return (Bytes)_mm_adds_epu8((__m128i)a, (__m128i)b);
#else
    return a + (b < ~a ? b : ~a);
#endif
}

RIR_INLINE Bytes entries_of(const uint8_t* table, Bytes nibbles) {
#if defined(__AVX2__) || defined(__aarch64__)
    return look_up(load_table(table), nibbles);
#else
    Bytes looked_up;  // there is no byte shuffle
    RIR_UNROLL for (Index lane = 0; lane < BYTE_LANES; ++lane) looked_up[lane] = table[nibbles[lane]];
    return looked_up;
#endif
}

RIR_INLINE void span_distances(const uint8_t* tiles, Index first, Index bytes, Index from,
                               const uint8_t* tables, Bytes* sums) {
    for (Index b = from; b < std::min(from + SPAN, bytes); ++b) {
        RIR_UNROLL for (Index v = 0; v < 4; ++v) {
            Bytes both = load_byte(tiles + first * bytes, v * BYTE_LANES, bytes, b);
            if (v * BYTE_LANES % 64 == 0)
                __builtin_prefetch(tiles + first * bytes + b * STRIDE + v * BYTE_LANES + 4096);
            sums[v] = add_saturating(sums[v], entries_of(tables + 32 * b, both & 15));
            sums[v] = add_saturating(sums[v], entries_of(tables + 32 * b + 16, shift_right(both, 4, 15)));
        }
    }
}

// Lists the places in a block, with scales from `least` to `most`, that may reach `threshold`.
RIR_INLINE Index scaled_survivors(const uint8_t* tiles, Index bytes, double least, double most,
                                  const uint8_t* tables, const ScaledQuery& query, double threshold,
                                  int32_t* places) {
    threshold -= 1e-37;  // a score may have been rounded up from below float32's range
    double needed = threshold / (threshold > 0 ? most : least);
    double steps = (query.size - needed) / (2 * query.unit) + 0.01;
    if (steps < 0) return 0;
    Index hit_count = 0;
    for (Index first = 0; first < SCALED_BLOCK; first += STRIDE) {
        if (bytes <= SPAN) {
            Bytes sums[4] = {}, limit = splat(uint8_t(std::min(steps, 255.0)));
            span_distances(tiles, first, bytes, 0, tables, sums);
            Bytes a = sums[0] < sums[1] ? sums[0] : sums[1], b = sums[2] < sums[3] ? sums[2] : sums[3];
            if (__builtin_expect(!lanes_at_most(a < b ? a : b, limit), 1)) continue;
            RIR_UNROLL for (Index v = 0; v < 4; ++v)
                for (uint64_t lanes = lanes_at_most(sums[v], limit); lanes; lanes &= lanes - 1)
                    places[hit_count++] = first + v * BYTE_LANES + __builtin_ctzll(lanes);
            continue;
        }
        Vector<uint16_t> totals[4][2] = {};  // of even lanes and of odd ones
        const uint16_t limit = std::min(steps, 65535.0);
        for (Index from = 0; from < bytes; from += SPAN) {
            Bytes sums[4] = {};
            span_distances(tiles, first, bytes, from, tables, sums);
            RIR_UNROLL for (Index v = 0; v < 4; ++v) {
                totals[v][0] += (Vector<uint16_t>)sums[v] & 255;
                totals[v][1] += (Vector<uint16_t>)sums[v] >> 8;
            }
        }
        RIR_UNROLL for (Index v = 0; v < 4; ++v) {
            auto beyond = ((totals[v][0] > limit) & 1) | ((totals[v][1] > limit) & 256);
            for (uint64_t lanes = lanes_at_most((Bytes)beyond, Bytes{}); lanes; lanes &= lanes - 1)
                places[hit_count++] = first + v * BYTE_LANES + __builtin_ctzll(lanes);
        }
    }
    return hit_count;
}

}  // namespace
