// Hamming distances from one query to a tile of codes at a time.
// A tile holds 64 codes, byte by byte: 64 first bytes, then 64 second bytes, and so on.
#pragma once
#include "vector.h"

namespace {

constexpr Index TILE = 64;
using Bytes = Vector<uint8_t>;
constexpr Index SHORT_BYTES = 31;  // the longest code whose distances fit in a byte
constexpr Index BYTE_LANES = VECTOR_BYTES;
// Codes in one pass of the scan: four vectors, which share each table read.
constexpr Index STRIDE = 4 * BYTE_LANES;

// A table gives a 4-bit group's distance from the query's. Without a byte shuffle it holds the
// query's group, and the bits are counted.
RIR_INLINE uint8_t table_entry(int query_nibble, int nibble) {
#if defined(__AVX2__) || defined(__aarch64__)
    return __builtin_popcount(query_nibble ^ nibble);
#else
    return query_nibble;
#endif
}

RIR_INLINE Bytes load_table(const uint8_t* table) {
#if defined(__AVX512BW__)
    return (Bytes)_mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i*)table));
#elif defined(__AVX2__)
    return (Bytes)_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i*)table));
#else
    return load(table);
#endif
}

RIR_INLINE Bytes shift_right(Bytes value, int bits, uint8_t mask) {
    return (Bytes)((Vector<uint16_t>)value >> bits) & mask;
}

RIR_INLINE Bytes look_up(Bytes table, Bytes nibbles) {
#if defined(__AVX512BW__)
    return (Bytes)_mm512_shuffle_epi8((__m512i)table, (__m512i)nibbles);
#elif defined(__AVX2__)
    return (Bytes)_mm256_shuffle_epi8((__m256i)table, (__m256i)nibbles);
#elif defined(__aarch64__)
    return (Bytes)vqtbl1q_u8((uint8x16_t)table, (uint8x16_t)nibbles);
#else
    Bytes differing = table ^ nibbles;
    Bytes pairs = differing - shift_right(differing, 1, 5);
    return (pairs & 3) + shift_right(pairs, 2, 3);
#endif
}

// One bit for each lane in which a is at most b.
RIR_INLINE uint64_t lanes_at_most(Bytes a, Bytes b) {
#if defined(__AVX512BW__)
    return _mm512_cmple_epu8_mask((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
    return uint32_t(_mm256_movemask_epi8((__m256i)(a <= b)));
#elif defined(__SSE2__)
    return _mm_movemask_epi8((__m128i)(a <= b));
#else
    uint64_t lanes = 0;
    for (Index lane = 0; lane < BYTE_LANES; ++lane) lanes |= uint64_t(a[lane] <= b[lane]) << lane;
    return lanes;
#endif
}

RIR_INLINE void fill_tables(const uint8_t* query, Index bytes, uint8_t* tables) {
    for (Index group = 0; group < 2 * bytes; ++group)
        for (int nibble = 0; nibble < 16; ++nibble)
            *tables++ = table_entry(query[group / 2] >> 4 * (group % 2) & 15, nibble);
}

// Byte `b` of a vector of codes, from code `first` on.
RIR_INLINE Bytes load_byte(const uint8_t* tiles, Index first, Index bytes, Index b) {
    return load(tiles + (first / TILE * bytes + b) * TILE + first % TILE);
}

// Splits `count` codes, a multiple of STRIDE, into 4-bit groups, once for a batch of queries.
RIR_INLINE void split_nibbles(const uint8_t* tiles, Index count, Index bytes, uint8_t* nibbles) {
    for (Index first = 0; first < count; first += STRIDE)
        for (Index b = 0; b < bytes; ++b, nibbles += 2 * STRIDE) {
            RIR_UNROLL for (Index at = 0; at < STRIDE; at += BYTE_LANES) {
                Bytes both = load_byte(tiles, first + at, bytes, b);
                store(nibbles + at, both & 15);
                store(nibbles + STRIDE + at, shift_right(both, 4, 15));
            }
        }
}

// Adds the distances in bytes `from` to `to` of the STRIDE codes from `first` on.
// `codes` is what split_nibbles wrote or, if not `split`, the tiles.
template <bool split>
RIR_INLINE void add_distances(const uint8_t* codes, Index first, Index bytes, Index from, Index to,
                              const uint8_t* tables, Bytes* sums) {
    for (Index b = from; b < to; ++b) {
        Bytes low = load_table(tables + 32 * b), high = load_table(tables + 32 * b + 16);
        const uint8_t* nibbles = codes + 2 * (first * bytes + b * STRIDE);
        RIR_UNROLL for (Index v = 0; v < 4; ++v) {
            if constexpr (split) {
                sums[v] += look_up(low, load(nibbles + v * BYTE_LANES)) +
                           look_up(high, load(nibbles + STRIDE + v * BYTE_LANES));
            } else {
                Bytes both = load_byte(codes + first * bytes, v * BYTE_LANES, bytes, b);
                sums[v] += look_up(low, both & 15) + look_up(high, shift_right(both, 4, 15));
                if (v * BYTE_LANES % 64 == 0)
                    __builtin_prefetch(codes + first * bytes + b * STRIDE + v * BYTE_LANES + 4096);
            }
        }
    }
}

struct Hit {
    int32_t place, distance;
};

// Lists the codes nearer than `limit` (at least 1), in order, and returns how many there are.
template <bool split>
Index scan_short(const uint8_t* codes, Index count, Index bytes, const uint8_t* tables, int limit,
                 Hit* hits) {
    Hit* next = hits;
    Bytes most = splat(uint8_t(limit - 1));
    for (Index first = 0; first < count; first += STRIDE) {
        Bytes sums[4] = {};
        add_distances<split>(codes, first, bytes, 0, bytes, tables, sums);
        Bytes a = sums[0] < sums[1] ? sums[0] : sums[1], b = sums[2] < sums[3] ? sums[2] : sums[3];
        if (__builtin_expect(!any_lane((a < b ? a : b) <= most), 1)) continue;
        RIR_UNROLL for (Index v = 0; v < 4; ++v) {
            uint8_t distances[BYTE_LANES];
            store(distances, sums[v]);
            for (uint64_t lanes = lanes_at_most(sums[v], most); lanes; lanes &= lanes - 1) {
                int lane = __builtin_ctzll(lanes);
                *next++ = {int32_t(first + v * BYTE_LANES + lane), distances[lane]};
            }
        }
    }
    return next - hits;
}

// The same for longer codes, whose sums are carried on in 16 bits: even lanes and odd lanes.
template <bool split>
Index scan_long(const uint8_t* codes, Index count, Index bytes, const uint8_t* tables, int limit,
                Hit* hits) {
    using Words = Vector<int16_t>;
    Hit* next = hits;
    for (Index first = 0; first < count; first += STRIDE) {
        Words totals[4][2] = {};
        for (Index b = 0; b < bytes; b += SHORT_BYTES) {
            Bytes sums[4] = {};
            add_distances<split>(codes, first, bytes, b, std::min(b + SHORT_BYTES, bytes), tables, sums);
            RIR_UNROLL for (Index v = 0; v < 4; ++v) {
                totals[v][0] += (Words)sums[v] & 255;
                totals[v][1] += (Words)((Vector<uint16_t>)sums[v] >> 8);
            }
        }
        RIR_UNROLL for (Index v = 0; v < 4; ++v) {
            Words least = totals[v][0] < totals[v][1] ? totals[v][0] : totals[v][1];
            if (__builtin_expect(!any_lane(least < int16_t(limit)), 1)) continue;
            int16_t distances[2][BYTE_LANES / 2];
            store(distances[0], totals[v][0]);
            store(distances[1], totals[v][1]);
            for (Index lane = 0; lane < BYTE_LANES; ++lane) {
                *next = {int32_t(first + v * BYTE_LANES + lane), distances[lane % 2][lane / 2]};
                next += next->distance < limit;
            }
        }
    }
    return next - hits;
}

RIR_INLINE Index scan(const uint8_t* codes, bool split, Index count, Index bytes,
                      const uint8_t* tables, int limit, Hit* hits) {
    auto chosen = bytes <= SHORT_BYTES ? (split ? scan_short<true> : scan_short<false>)
                                       : (split ? scan_long<true> : scan_long<false>);
    return chosen(codes, count, bytes, tables, limit, hits);
}

}  // namespace
