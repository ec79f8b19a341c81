// Passes over one row's entries by their ids, in a copy of the fixed side at 16 bits.
// The ids can be read on to a multiple of GROUP.
#pragma once
#include "integers.h"

namespace {

constexpr Index AMOUNTS = 64;  // entries whose amounts share a unit, and whose sums stay integers

// Each 16 bytes of the result hold a share of the four vectors' sums.
RIR_INLINE Ints shares_of_sums(const Ints* parts) {
    const Ints ab = RIR_X86(unpacklo_epi32, parts[0], parts[1]) + RIR_X86(unpackhi_epi32, parts[0], parts[1]);
    const Ints cd = RIR_X86(unpacklo_epi32, parts[2], parts[3]) + RIR_X86(unpackhi_epi32, parts[2], parts[3]);
    return RIR_X86(unpacklo_epi64, ab, cd) + RIR_X86(unpackhi_epi64, ab, cd);
}

// The whole sums, in order, from the shares of a vector's worth of groups.
RIR_INLINE Ints whole_sums(const Ints* shares) {
#if defined(__AVX512F__)
    auto merged = [](Ints a, Ints b) {
        return (Ints)_mm512_shuffle_i32x4((__m512i)a, (__m512i)b, 0x88) +
               (Ints)_mm512_shuffle_i32x4((__m512i)a, (__m512i)b, 0xdd);
    };
    return merged(merged(shares[0], shares[1]), merged(shares[2], shares[3]));
#elif defined(__AVX2__)
    const __m256i a = (__m256i)shares[0], b = (__m256i)shares[1];
    return (Ints)_mm256_blend_epi32(a, b, 0xf0) + (Ints)_mm256_permute2x128_si256(a, b, 0x21);
#else
    return shares[0];
#endif
}

template <class Width, bool Vnni>
struct QuantisedRows {
    const int16_t* values;
    Width width;

    __attribute__((always_inline)) const int16_t* at(int32_t id) const {
        return values + id * quantised_width(width);
    }

    __attribute__((always_inline)) void fetch(int32_t id) const {
        const int16_t* row = at(id);
        const Index end = std::min<Index>(width, 256);
        _Pragma("GCC unroll 4") for (Index k = 0; k < end; k += 32)
            __builtin_prefetch(row + k, 0, 2);
    }

    // scores[e] = unit * (entry e's vector . x). `meanwhile(e)` is called for each group.
    template <class Meanwhile>
    __attribute__((always_inline)) void dots(const int32_t* ids, Index count, const int16_t* x,
                                             float unit, float* scores, Meanwhile meanwhile) const {
        const Index span = quantised_width(width);
        auto group_at = [&](Index e) __attribute__((always_inline)) {
            const int16_t* group[GROUP];
            Ints sums[GROUP];
            RIR_UNROLL for (Index g = 0; g < GROUP; ++g) {
                group[g] = at(ids[e + g]);
                sums[g] = pair_products(load_pairs(x), load_pairs(group[g]));
            }
            _Pragma("GCC unroll 4") for (Index k = SHORTS; k < span; k += SHORTS) {
                const Ints part = load_pairs(x + k);
                RIR_UNROLL for (Index g = 0; g < GROUP; ++g)
                    sums[g] = add_pair_products<Vnni>(sums[g], part, load_pairs(group[g] + k));
            }
            meanwhile(e);
            return shares_of_sums(sums);
        };
        for (Index e = 0; e < count; e += FLOATS) {
            Ints shares[FLOATS / GROUP] = {};
            RIR_UNROLL for (Index g = 0; g < FLOATS / GROUP; ++g) {
                if (e + g * GROUP >= count) break;
                shares[g] = group_at(e + g * GROUP);
            }
            store(scores + e, unit * floats_of(whole_sums(shares)));
        }
    }

    // out += the sum of each entry's amount times its vector, given what `round_amounts` made.
    // It goes backwards, to meet first what the last pass has left in the cache.
    template <class Meanwhile>
    __attribute__((always_inline)) void add(const int32_t* ids, Index count, const int16_t* amounts,
                                            const float* units, float* out, Meanwhile meanwhile) const {
        const Index span = quantised_width(width);
        for (Index first = (count - 1) & -AMOUNTS; first >= 0; first -= AMOUNTS) {
            const Index end = std::min(first + AMOUNTS, count);
            const float unit = units[first / FLOATS];
            Index k = 0;
            for (; k + 4 * SHORTS <= span; k += 4 * SHORTS)
                add_part<4>(ids, first, end, amounts, unit, k, out, meanwhile);
            for (; k + 2 * SHORTS <= span; k += 2 * SHORTS)
                add_part<2>(ids, first, end, amounts, unit, k, out, meanwhile);
            if (k < span) add_part<1>(ids, first, end, amounts, unit, k, out, meanwhile);
        }
    }

  private:
    template <int Parts, class Meanwhile>
    __attribute__((always_inline)) void add_part(const int32_t* ids, Index first, Index end,
                                                 const int16_t* amounts, float unit, Index k,
                                                 float* out, Meanwhile meanwhile) const {
        Ints sums[2 * Parts] = {};
        for (Index e = first; e < end; e += GROUP) {
            RIR_UNROLL for (Index g = 0; g < GROUP; g += 2) {
                const int16_t *one = at(ids[e + g]) + k, *other = at(ids[e + g + 1]) + k;
                const Ints pair = splat_pair(amounts + 2 * e + g);
                RIR_UNROLL for (int v = 0; v < Parts; ++v) {
                    Ints a = load_pairs(one + v * SHORTS), b = load_pairs(other + v * SHORTS);
                    keep_in_registers(a, b);
                    sums[2 * v] = add_pair_products<Vnni>(sums[2 * v], pair, low_pairs(a, b));
                    sums[2 * v + 1] = add_pair_products<Vnni>(sums[2 * v + 1], pair, high_pairs(a, b));
                }
            }
            if (!k) meanwhile(e);
        }
        RIR_UNROLL for (int v = 0; v < 2 * Parts; ++v) {
            float* to = out + k + v * FLOATS;
            store(to, fused(splat(unit), floats_of(sums[v]), load(to)));
        }
    }
};

// Amounts, which go on with zeros to a whole vector, as integers: each group of them and then a gap.
// Their sizes add up to FULL in each run of AMOUNTS, so no sum overflows.
RIR_INLINE void round_amounts(const float* amounts, Index count, float vector_unit, int16_t* out,
                              float* units) {
    for (Index first = 0; first < count; first += AMOUNTS) {
        const Index end = std::min(first + AMOUNTS, count);
        Floats sizes{};
        for (Index e = first; e < end; e += FLOATS) sizes += (Floats)((Ints)load(amounts + e) & INT32_MAX);
        const float unit = unit_for(sum_lanes<float>(sizes)), scale = 1 / unit;
        units[first / FLOATS] = unit * vector_unit;
        for (Index e = first; e < end; e += FLOATS) {
            const Floats scaled = scale * load(amounts + e);
            store_pairs(out + 2 * e, packed(scaled, scaled));
        }
    }
}

}  // namespace
