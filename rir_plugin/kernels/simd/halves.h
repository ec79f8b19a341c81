// 16-bit copies of factors, which halve the memory that a half-step waits for.
#pragma once
#include "vector.h"

namespace {

using Half = uint16_t;

RIR_INLINE Vector<float> widen(const float* from) { return load(from); }

#if defined(__AVX512F__)
constexpr bool HAS_HALVES = true;
RIR_INLINE Vector<float> widen(const Half* from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i*)from));
}
RIR_INLINE void store_halves(Half* to, Vector<float> value) {
    _mm256_storeu_si256((__m256i*)to, _mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}
#elif defined(__F16C__)
constexpr bool HAS_HALVES = true;
RIR_INLINE Vector<float> widen(const Half* from) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i*)from));
}
RIR_INLINE void store_halves(Half* to, Vector<float> value) {
    _mm_storeu_si128((__m128i*)to, _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}
#else
constexpr bool HAS_HALVES = false;
RIR_INLINE Vector<float> widen(const Half*) { __builtin_trap(); }
RIR_INLINE void store_halves(Half*, Vector<float>) { __builtin_trap(); }
#endif

// out = scale * values, held within the type's range. `size` is a multiple of PANEL.
RIR_INLINE void set_halves(float scale, const float* values, Index size, Half* out) {
    constexpr float most = 65504;
    RIR_EACH_VECTOR_OF(float, k, size) {
        Vector<float> value = scale * load(values + k);
        value = value > most ? splat(most) : value;
        store_halves(out + k, value < -most ? splat(-most) : value);
    }
}

}  // namespace
