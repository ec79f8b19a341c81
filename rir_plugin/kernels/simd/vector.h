// One vector type, as wide as the instruction set that this translation unit is compiled for.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#if defined(__SSE2__)
#if defined(__AVX512F__) && !defined(__clang__)
// GCC 12 warns about the unused lanes inside its own shuffles.
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define RIR_INLINE static inline __attribute__((always_inline))
#define RIR_UNROLL _Pragma("GCC unroll 16")

// Internal linkage, so that the loader can never hand one level's code to another.
namespace {

using Index = std::ptrdiff_t;

#if defined(__AVX512F__)
constexpr int VECTOR_BYTES = 64;
#elif defined(__AVX2__)
constexpr int VECTOR_BYTES = 32;
#else
constexpr int VECTOR_BYTES = 16;
#endif

// Factor rows are padded with zeros to a multiple of this many numbers, at every level.
constexpr Index PANEL = 16;

template <class T, int Bytes>
struct VectorOf {
    typedef T type __attribute__((vector_size(Bytes)));
};
template <class T>
using Vector = typename VectorOf<T, VECTOR_BYTES>::type;
template <class T>
constexpr Index LANES = VECTOR_BYTES / sizeof(T);

template <class T>
RIR_INLINE Vector<T> load(const T* from) {
    Vector<T> value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <class T>
RIR_INLINE void store(T* to, Vector<T> value) {
    // A typed store: memcpy may alias anything, and would force every pointer to be read again.
    typedef T Unaligned __attribute__((vector_size(VECTOR_BYTES), aligned(1)));
    *reinterpret_cast<Unaligned*>(to) = value;
}

template <class T>
RIR_INLINE Vector<T> splat(T value) {
    return value - Vector<T>{};
}

// a * b + c
#if defined(__AVX512F__)
RIR_INLINE __m512 fused(__m512 a, __m512 b, __m512 c) { return _mm512_fmadd_ps(a, b, c); }
RIR_INLINE __m512d fused(__m512d a, __m512d b, __m512d c) { return _mm512_fmadd_pd(a, b, c); }
#elif defined(__AVX2__)
RIR_INLINE __m256 fused(__m256 a, __m256 b, __m256 c) { return _mm256_fmadd_ps(a, b, c); }
RIR_INLINE __m256d fused(__m256d a, __m256d b, __m256d c) { return _mm256_fmadd_pd(a, b, c); }
#elif defined(__aarch64__)
RIR_INLINE Vector<float> fused(Vector<float> a, Vector<float> b, Vector<float> c) {
    return vfmaq_f32(c, a, b);
}
RIR_INLINE Vector<double> fused(Vector<double> a, Vector<double> b, Vector<double> c) {
    return vfmaq_f64(c, a, b);
}
#else
template <class V>
RIR_INLINE V fused(V a, V b, V c) {
    return a * b + c;
}
#endif

// Whether a comparison came out true in any lane.
template <class Mask>
RIR_INLINE bool any_lane(Mask mask) {
#if defined(__AVX512F__)
    return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask);
#elif defined(__AVX2__)
    return _mm256_movemask_epi8((__m256i)mask);
#else
    auto words = (Vector<uint64_t>)mask;
    uint64_t any_bits = 0;
    for (Index lane = 0; lane < LANES<uint64_t>; ++lane) any_bits |= words[lane];
    return any_bits;
#endif
}

// One bit for each 32-bit lane in which a comparison came out true.
RIR_INLINE uint32_t lane_bits(Vector<int32_t> mask) {
#if defined(__AVX512F__)
    return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask);
#elif defined(__AVX2__)
    return _mm256_movemask_ps((__m256)mask);
#else
    return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
#endif
}

// Adds a vector's halves together until 16 bytes are left.
template <class T, int Bytes = VECTOR_BYTES>
RIR_INLINE typename VectorOf<T, 16>::type narrow(typename VectorOf<T, Bytes>::type value) {
    if constexpr (Bytes == 16) {
        return value;
    } else {
        union {
            decltype(value) whole;
            typename VectorOf<T, Bytes / 2>::type halves[2];
        } parts{value};
        return narrow<T, Bytes / 2>(parts.halves[0] + parts.halves[1]);
    }
}

template <class T>
RIR_INLINE T sum_lanes(Vector<T> value) {
    auto rest = narrow<T>(value);
    if constexpr (sizeof(T) == 4) return (rest[0] + rest[2]) + (rest[1] + rest[3]);
    else return rest[0] + rest[1];
}

template <class T>
RIR_INLINE T total_of(const T* values, Index count) {
    Vector<T> sums{};
    Index k = 0;
    for (; k + LANES<T> <= count; k += LANES<T>) sums += load(values + k);
    T total = sum_lanes<T>(sums);
    for (; k < count; ++k) total += values[k];
    return total;
}

// In the functions below, `size` is a multiple of PANEL.

template <class T>
RIR_INLINE T dot(const T* a, const T* b, Index size) {
    Vector<T> sums[PANEL / LANES<T>] = {};
    for (Index k = 0; k < size; k += PANEL) {
        RIR_UNROLL for (Index v = 0; v < PANEL / LANES<T>; ++v)
            sums[v] = fused(load(a + k + v * LANES<T>), load(b + k + v * LANES<T>), sums[v]);
    }
    RIR_UNROLL for (Index v = 1; v < PANEL / LANES<T>; ++v) sums[0] += sums[v];
    return sum_lanes<T>(sums[0]);
}

// A panel at a time: these loops are so short that their branches would count.
#define RIR_EACH_VECTOR(k, size) RIR_EACH_VECTOR_OF(T, k, size)
#define RIR_EACH_VECTOR_OF(T, k, size)                   \
    for (Index panel = 0; panel < size; panel += PANEL) \
        RIR_UNROLL for (Index v = 0, k = panel; v < PANEL / LANES<T>; ++v, k += LANES<T>)

// out = scale * a + b
template <class T>
RIR_INLINE void add_scaled(double scale, const T* a, const T* b, Index size, T* out) {
    RIR_EACH_VECTOR(k, size)
        store(out + k, fused(splat(T(scale)), load(a + k), load(b + k)));
}

// out = scale * a
template <class T>
RIR_INLINE void set_scaled(double scale, const T* a, Index size, T* out) {
    RIR_EACH_VECTOR(k, size) store(out + k, T(scale) * load(a + k));
}

// out = scale * a * b, lane by lane
template <class T>
RIR_INLINE void set_product(double scale, const T* a, const T* b, Index size, T* out) {
    RIR_EACH_VECTOR(k, size) store(out + k, T(scale) * load(a + k) * load(b + k));
}

// out = a * b, lane by lane. Returns the dot product of `out` and b, having read them only once.
template <class T>
RIR_INLINE T product_dot(const T* a, const T* b, Index size, T* out) {
    Vector<T> sums[PANEL / LANES<T>] = {};
    for (Index k = 0; k < size; k += PANEL) {
        RIR_UNROLL for (Index v = 0; v < PANEL / LANES<T>; ++v) {
            Vector<T> part = load(b + k + v * LANES<T>), product = load(a + k + v * LANES<T>) * part;
            store(out + k + v * LANES<T>, product);
            sums[v] = fused(product, part, sums[v]);
        }
    }
    RIR_UNROLL for (Index v = 1; v < PANEL / LANES<T>; ++v) sums[0] += sums[v];
    return sum_lanes<T>(sums[0]);
}

// out = scale * a + shift, or its reciprocal
template <class T>
RIR_INLINE void set_affine(double scale, const T* a, double shift, bool invert, Index size, T* out) {
    RIR_EACH_VECTOR(k, size) {
        Vector<T> value = fused(splat(T(scale)), load(a + k), splat(T(shift)));
        store(out + k, invert ? T(1) / value : value);
    }
}

template <class T>
RIR_INLINE void set_zero(T* out, Index size) {
    std::memset(out, 0, size * sizeof(T));
}

RIR_INLINE Index padded(Index size) { return (size + PANEL - 1) / PANEL * PANEL; }

}  // namespace
