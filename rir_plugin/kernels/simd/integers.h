// Products of 16-bit integers, which go at twice the rate of float32 and read half the memory.
// A vector is scaled to a length of at most FULL, so no product of two can overflow 32 bits.
#pragma once
#include "gather.h"

namespace {

using Floats = Vector<float>;
using Ints = Vector<int32_t>;  // or pairs of 16-bit integers
constexpr Index FLOATS = LANES<float>, SHORTS = 2 * FLOATS;
constexpr float FULL = 32760;

// Rows of integers fill whole cache lines.
constexpr Index quantised_width(Index width) { return (width + 31) / 32 * 32; }

#if defined(__AVX512F__)
#define RIR_X86(name, a, b) (Ints) _mm512_##name((__m512i)(a), (__m512i)(b))
RIR_INLINE Ints rounded(Floats value) { return (Ints)_mm512_cvtps_epi32(value); }
#elif defined(__AVX2__)
#define RIR_X86(name, a, b) (Ints) _mm256_##name((__m256i)(a), (__m256i)(b))
RIR_INLINE Ints rounded(Floats value) { return (Ints)_mm256_cvtps_epi32(value); }
#elif defined(__SSE2__)
#define RIR_X86(name, a, b) (Ints) _mm_##name((__m128i)(a), (__m128i)(b))
RIR_INLINE Ints rounded(Floats value) { return (Ints)_mm_cvtps_epi32(value); }
#else
#define RIR_X86(name, a, b) (__builtin_trap(), Ints{})
RIR_INLINE Ints rounded(Floats) { __builtin_trap(); }
#endif

#if defined(__SSE2__)
constexpr bool HAS_PAIR_PRODUCTS = true;
#else
constexpr bool HAS_PAIR_PRODUCTS = false;  // NEON takes three instructions for one, and gains nothing
#endif

RIR_INLINE Ints load_pairs(const int16_t* from) { return (Ints)load(from); }
RIR_INLINE void store_pairs(int16_t* to, Ints pairs) { store(to, (Vector<int16_t>)pairs); }
RIR_INLINE Floats floats_of(Ints value) { return __builtin_convertvector(value, Floats); }

// Four numbers of `low`, then four of `high`, and so on.
RIR_INLINE Ints packed(Floats low, Floats high) {
    return RIR_X86(packs_epi32, rounded(low), rounded(high));
}

// Of two packed vectors: each number of the one's `low` or `high` beside the same of the other's.
RIR_INLINE Ints low_pairs(Ints a, Ints b) { return RIR_X86(unpacklo_epi16, a, b); }
RIR_INLINE Ints high_pairs(Ints a, Ints b) { return RIR_X86(unpackhi_epi16, a, b); }

// In each lane, the dot product of two pairs.
RIR_INLINE Ints pair_products(Ints a, Ints b) { return RIR_X86(madd_epi16, a, b); }

// With VNNI in one instruction, for the same result.
template <bool Vnni>
RIR_INLINE Ints add_pair_products(Ints sums, Ints a, Ints b) {
#if defined(__AVX512F__)
    if constexpr (Vnni) {
        asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "vm"(b));
        return sums;
    }
#endif
    return sums + pair_products(a, b);
}

// Or the compiler would read each from memory for every use.
RIR_INLINE void keep_in_registers(Ints& a, Ints& b) {
#if defined(__SSE2__)
    asm("" : "+v"(a), "+v"(b));
#endif
}

// Calls `work(vnni, width)` with constants where they pay for the time that they take to compile.
template <class Work>
RIR_INLINE void specialised(Index width, Work work) {
    auto with_size = [&](auto vnni) {
        if constexpr (VECTOR_BYTES > 16)
            if (width == 64) return work(vnni, std::integral_constant<Index, 64>{});
        work(vnni, width);
    };
#if defined(__AVX512F__)
    if (__builtin_cpu_supports("avx512vnni")) return with_size(std::true_type{});
#endif
    with_size(std::false_type{});
}

RIR_INLINE Ints splat_pair(const int16_t* pair) {
    int32_t both;
    std::memcpy(&both, pair, sizeof both);
    return splat(both);
}

template <class Width>
RIR_INLINE Floats squares_of(const float* row, Width width) {
    Floats sums{};
    const Index size = width;
    _Pragma("GCC unroll 8") for (Index k = 0; k < size; k += FLOATS)
        sums = fused(load(row + k), load(row + k), sums);
    return sums;
}

// What one integer stands for, in a vector of that length.
RIR_INLINE float unit_for(float length) { return std::max(length, 1e-18f) * (1 / FULL); }

// out = scale * row, in the order of `packed`, and with zeros up to the quantised width.
template <class Width>
RIR_INLINE void pack_integers(const float* row, float scale, Width width, int16_t* out) {
    const Index size = width, span = quantised_width(size);
    _Pragma("GCC unroll 4") for (Index k = 0; k < span; k += SHORTS)
        store_pairs(out + k, packed(k < size ? scale * load(row + k) : Floats{},
                                    k + FLOATS < size ? scale * load(row + k + FLOATS) : Floats{}));
}

}  // namespace
