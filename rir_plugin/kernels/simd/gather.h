// Passes over the vectors of one sparse row, which lie scattered in a factor matrix.
// They go four at a time: the lists are padded with zero vectors, and can be read AHEAD further.
#pragma once
#include <type_traits>

#include "vector.h"

namespace {

constexpr Index GROUP = 4, AHEAD = 16;
constexpr Index SHORT_ROW = 96;  // entries that are still near when the second pass comes
constexpr Index BATCH = 16;  // vectors that stay in the first cache between two reads

// Calls `pass` with the common widths as constants, so that its loops unroll.
template <class Pass>
RIR_INLINE void with_width(Index width, Pass pass) {
    switch (width) {
        case 32: return pass(std::integral_constant<Index, 32>{});
        case 64: return pass(std::integral_constant<Index, 64>{});
        case 128: return pass(std::integral_constant<Index, 128>{});
        default: return pass(width);
    }
}

template <class T, class Width>
RIR_INLINE void prefetch_vector(const T* vector, Width width) {
    // Past four lines the processor's own prefetcher has caught on.
    constexpr Index line = 64 / sizeof(T);
    RIR_UNROLL for (Index k = 0; k < 4 * line; k += line)
        if (k < width) __builtin_prefetch(vector + k);
    asm volatile("");  // or GCC drops a caller that only prefetches, as one with no effect
}

template <class T, class Width>
RIR_INLINE void prefetch_group(const T* const* vectors, Width width) {
    RIR_UNROLL for (Index g = 0; g < GROUP; ++g) prefetch_vector(vectors[AHEAD + g], width);
}

#if defined(__AVX512F__)
// The sums of a group's four vectors, in each quarter of the result.
RIR_INLINE __m512 group_sums(const __m512* parts) {
    __m512 ab = _mm512_unpacklo_ps(parts[0], parts[1]) + _mm512_unpackhi_ps(parts[0], parts[1]);
    __m512 cd = _mm512_unpacklo_ps(parts[2], parts[3]) + _mm512_unpackhi_ps(parts[2], parts[3]);
    __m512 sums = _mm512_shuffle_ps(ab, cd, 0x44) + _mm512_shuffle_ps(ab, cd, 0xee);
    sums += _mm512_shuffle_f32x4(sums, sums, 0x4e);
    return sums + _mm512_shuffle_f32x4(sums, sums, 0xb1);
}

// gather_residual for up to 64 floats, where the 32 registers hold a whole group between its uses.
template <Index Width, bool WithSum>
RIR_INLINE void held_residual(const float** vectors, Index count, const float* weights,
                              const float* targets, const float* x, float* out, float* sum) {
    constexpr Index lanes = LANES<float>, parts = Width / lanes;
    __m512 point[parts], weighted[parts], plain[parts];
    RIR_UNROLL for (Index v = 0; v < parts; ++v) {
        point[v] = load(x + v * lanes), weighted[v] = load(out + v * lanes);
        if (WithSum) plain[v] = load(sum + v * lanes);
    }
    for (Index e = 0; e < count; e += GROUP) {
        __m512 held[GROUP][parts], dots[GROUP] = {};
        prefetch_group(vectors + e, Width);
        RIR_UNROLL for (Index g = 0; g < GROUP; ++g) {
            RIR_UNROLL for (Index v = 0; v < parts; ++v) {
                held[g][v] = load(vectors[e + g] + v * lanes);
                dots[g] = fused(held[g][v], point[v], dots[g]);
                if (WithSum) plain[v] += held[g][v];
            }
        }
        __m512 all = _mm512_fnmadd_ps(_mm512_broadcast_f32x4(_mm_loadu_ps(weights + e)),
                                      group_sums(dots),
                                      _mm512_broadcast_f32x4(_mm_loadu_ps(targets + e)));
        __m512 amounts[GROUP] = {_mm512_permute_ps(all, 0x00), _mm512_permute_ps(all, 0x55),
                                 _mm512_permute_ps(all, 0xaa), _mm512_permute_ps(all, 0xff)};
        RIR_UNROLL for (Index g = 0; g < GROUP; ++g) {
            RIR_UNROLL for (Index v = 0; v < parts; ++v)
                weighted[v] = fused(amounts[g], held[g][v], weighted[v]);
        }
    }
    RIR_UNROLL for (Index v = 0; v < parts; ++v) {
        store(out + v * lanes, weighted[v]);
        if (WithSum) store(sum + v * lanes, plain[v]);
    }
}
#endif

typedef float Quad __attribute__((vector_size(16), aligned(4)));  // a number for each of a group

RIR_INLINE Quad quad_sums(const Vector<float>* sums) {
#if defined(__AVX512F__)
    return _mm512_castps512_ps128(group_sums(sums));
#elif defined(__AVX2__)
    __m256 ab = _mm256_unpacklo_ps(sums[0], sums[1]) + _mm256_unpackhi_ps(sums[0], sums[1]);
    __m256 cd = _mm256_unpacklo_ps(sums[2], sums[3]) + _mm256_unpackhi_ps(sums[2], sums[3]);
    return narrow<float>(_mm256_shuffle_ps(ab, cd, 0x44) + _mm256_shuffle_ps(ab, cd, 0xee));
#elif defined(__SSE2__)
    __m128 ab = _mm_unpacklo_ps(sums[0], sums[1]) + _mm_unpackhi_ps(sums[0], sums[1]);
    __m128 cd = _mm_unpacklo_ps(sums[2], sums[3]) + _mm_unpackhi_ps(sums[2], sums[3]);
    return _mm_movelh_ps(ab, cd) + _mm_movehl_ps(cd, ab);
#else
    return Quad{sum_lanes<float>(sums[0]), sum_lanes<float>(sums[1]), sum_lanes<float>(sums[2]),
                sum_lanes<float>(sums[3])};
#endif
}

template <class T, class Width>
RIR_INLINE void group_dots(const T* const* vectors, const T* x, Width width, T* out) {
    Vector<T> sums[GROUP] = {};
    const Index size = width;
    _Pragma("GCC unroll 8") for (Index k = 0; k < size; k += LANES<T>) {
        Vector<T> part = load(x + k);
        RIR_UNROLL for (Index g = 0; g < GROUP; ++g)
            sums[g] = fused(load(vectors[g] + k), part, sums[g]);
    }
    if constexpr (sizeof(T) == 4) return void(*(Quad*)out = quad_sums(sums));
    RIR_UNROLL for (Index g = 0; g < GROUP; ++g) out[g] = sum_lanes<T>(sums[g]);
}

template <Index Span, class T>
RIR_INLINE void add_span(const T* const* vectors, Index count, const T* amounts, Index k, T* out) {
    constexpr Index parts = Span / LANES<T>;
    Vector<T> sums[parts];
    RIR_UNROLL for (Index v = 0; v < parts; ++v) sums[v] = load(out + k + v * LANES<T>);
    for (Index e = 0; e < count; ++e) {
        Vector<T> amount = splat(amounts[e]);
        RIR_UNROLL for (Index v = 0; v < parts; ++v)
            sums[v] = fused(amount, load(vectors[e] + k + v * LANES<T>), sums[v]);
    }
    RIR_UNROLL for (Index v = 0; v < parts; ++v) store(out + k + v * LANES<T>, sums[v]);
}

// Keeps as much of `out` in registers as eight of them hold.
template <class T>
RIR_INLINE void add_batch(const T* const* vectors, Index count, const T* amounts, Index width,
                          T* out) {
    constexpr Index most = 8 * LANES<T>;
    Index k = 0;
    for (; k + most <= width; k += most) add_span<most>(vectors, count, amounts, k, out);
    if constexpr (most > 4 * PANEL)
        for (; k + 4 * PANEL <= width; k += 4 * PANEL)
            add_span<4 * PANEL>(vectors, count, amounts, k, out);
    if constexpr (most > 2 * PANEL)
        for (; k + 2 * PANEL <= width; k += 2 * PANEL)
            add_span<2 * PANEL>(vectors, count, amounts, k, out);
    if constexpr (most > PANEL)
        if (k < width) add_span<PANEL>(vectors, count, amounts, k, out);
}

template <Index Span, class T>
RIR_INLINE void add_span_and_sum(const T* const* vectors, Index count, const T* amounts, Index k,
                                 T* out, T* sum) {
    constexpr Index parts = Span / LANES<T>;
    Vector<T> weighted[parts], plain[parts];
    RIR_UNROLL for (Index v = 0; v < parts; ++v)
        weighted[v] = load(out + k + v * LANES<T>), plain[v] = load(sum + k + v * LANES<T>);
    for (Index e = 0; e < count; ++e) {
        Vector<T> amount = splat(amounts[e]);
        RIR_UNROLL for (Index v = 0; v < parts; ++v) {
            Vector<T> part = load(vectors[e] + k + v * LANES<T>);
            weighted[v] = fused(amount, part, weighted[v]), plain[v] += part;
        }
    }
    RIR_UNROLL for (Index v = 0; v < parts; ++v)
        store(out + k + v * LANES<T>, weighted[v]), store(sum + k + v * LANES<T>, plain[v]);
}

// add_batch, while `sum` takes the same vectors unweighted.
template <class T>
RIR_INLINE void add_batch_and_sum(const T* const* vectors, Index count, const T* amounts,
                                  Index width, T* out, T* sum) {
    constexpr Index most = std::max(4 * LANES<T>, PANEL);
    Index k = 0;
    for (; k + most <= width; k += most) add_span_and_sum<most>(vectors, count, amounts, k, out, sum);
    for (; k < width; k += PANEL) add_span_and_sum<PANEL>(vectors, count, amounts, k, out, sum);
}

// scores[e] = vectors[e] . x
template <class T>
void gather_dots(const T** vectors, Index count, const T* x, Index size, T* scores) {
    with_width(size, [=](auto width) {
        for (Index e = 0; e < count; e += GROUP) {
            prefetch_group(vectors + e, width);
            group_dots(vectors + e, x, width, scores + e);
        }
    });
}

// out += sum of amounts[e] * vectors[e]
template <class T>
void gather_add(const T** vectors, Index count, const T* amounts, Index size, T* out) {
    with_width(size, [=](auto width) {
        for (Index first = 0; first < count; first += BATCH)
            add_batch(vectors + first, std::min(BATCH, count - first), amounts + first, width, out);
    });
}

// gather_add as a row's first pass, when the vectors are not yet in the cache.
template <class T>
void gather_add_first(const T** vectors, Index count, const T* amounts, Index size, T* out) {
    with_width(size, [=](auto width) {
        for (Index e = 0; e < count; e += GROUP) {
            prefetch_group(vectors + e, width);
            add_batch(vectors + e, std::min(GROUP, count - e), amounts + e, width, out);
        }
    });
}

// out += sum of (targets[e] - weights[e] * vectors[e] . x) * vectors[e]
// If `sum` is given, the vectors' plain sum is added to it while they are at hand.
template <class T>
void gather_residual(const T** vectors, Index count, const T* weights, const T* targets,
                     const T* x, Index size, T* out, T* sum) {
    with_width(size, [=](auto width) {
#if defined(__AVX512F__)
        if constexpr (sizeof(T) == 4 && !std::is_same_v<decltype(width), Index>) {
            constexpr Index known = decltype(width)::value;
            if constexpr (known <= 64) {
                if (sum) return held_residual<known, true>(vectors, count, weights, targets, x, out, sum);
                return held_residual<known, false>(vectors, count, weights, targets, x, out, sum);
            }
        }
#endif
        for (Index first = 0; first < count; first += BATCH) {
            Index batch = std::min(BATCH, count - first);
            T amounts[BATCH];
            for (Index e = 0; e < batch; e += GROUP) {
                T scores[GROUP];
                prefetch_group(vectors + first + e, width);
                group_dots(vectors + first + e, x, width, scores);
                RIR_UNROLL for (Index g = 0; g < GROUP; ++g)
                    amounts[e + g] = targets[first + e + g] - weights[first + e + g] * scores[g];
            }
            if (sum) add_batch_and_sum(vectors + first, batch, amounts, width, out, sum);
            else add_batch(vectors + first, batch, amounts, width, out);
        }
    });
}

// The entries that follow a row's, as row numbers in `matrix`.
template <class T>
struct Upcoming {
    const T* matrix = nullptr;
    const int32_t* ids = nullptr;
    Index count = 0;
};

// The sum of weights[e] * (vectors[e] . x)^2. This is a row's second pass, on vectors that are in
// the cache, so the next row's are fetched meanwhile.
template <class T>
T gather_quadratic(const T** vectors, Index count, const T* weights, const T* x, Index size,
                   Upcoming<T> upcoming) {
    T sums[GROUP] = {};
    with_width(size, [&](auto width) {
        for (Index e = 0; e < count; e += GROUP) {
            T scores[GROUP];
            if (count > SHORT_ROW) {
                prefetch_group(vectors + e, width);
            } else if (e + GROUP <= upcoming.count) {
                RIR_UNROLL for (Index g = 0; g < GROUP; ++g)
                    prefetch_vector(upcoming.matrix + upcoming.ids[e + g] * Index(width), width);
            }
            group_dots(vectors + e, x, width, scores);
            RIR_UNROLL for (Index g = 0; g < GROUP; ++g)
                sums[g] += weights[e + g] * scores[g] * scores[g];
        }
    });
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// Coordinates first to first + PANEL of every vector, as PANEL rows that lie `stride` apart.
template <class T>
void gather_columns(const T** vectors, Index count, Index first, Index stride, T* columns) {
    for (Index e = 0; e < count; e += GROUP) {
        RIR_UNROLL for (Index k = 0; k < PANEL; ++k) {
            RIR_UNROLL for (Index g = 0; g < GROUP; ++g)
                columns[k * stride + e + g] = vectors[e + g][first + k];
        }
    }
}

}  // namespace
