// Passes over one row's entries by their ids, in a matrix of floats or of halves.
#pragma once
#include "halves.h"
#include "row.h"

namespace {

// A row's entries. Those of the following rows come after them, and are fetched meanwhile.
struct Stream {
    const float* factors;
    const Half* halves;  // the factors times `scale`, to read in their place; or null
    float scale;
    const int32_t* ids;
    Index count, readable;
};

template <class Stored, class Width>
struct Entries {
    using V = Vector<float>;
    static constexpr Index lanes = LANES<float>;
    const Stored *matrix, *origin;
    const int32_t* ids;
    Index count, readable;
    Width width;

    __attribute__((always_inline)) void point(Index e, const Stored** group) const {
        if (e + GROUP <= count) {
            RIR_UNROLL for (Index g = 0; g < GROUP; ++g) group[g] = matrix + ids[e + g] * Index(width);
        } else {
            RIR_UNROLL for (Index g = 0; g < GROUP; ++g) {
                const Stored* own = matrix + ids[std::min(e + g, count - 1)] * Index(width);
                group[g] = e + g < count ? own : origin;
            }
        }
    }

    __attribute__((always_inline)) void fetch(Index e) const {
        if (e + GROUP > readable) return;
        constexpr Index line = 64 / sizeof(Stored);
        RIR_UNROLL for (Index g = 0; g < GROUP; ++g) {
            const Stored* vector = matrix + ids[e + g] * Index(width);
            RIR_UNROLL for (Index k = 0; k < 4 * line; k += line)
                if (k < width) __builtin_prefetch(vector + k);
        }
    }

    __attribute__((always_inline)) Quad dots(const Stored* const* group, const float* x) const {
        V sums[GROUP] = {};
        const Index size = width;
        _Pragma("GCC unroll 8") for (Index k = 0; k < size; k += lanes) {
            V part = load(x + k);
            RIR_UNROLL for (Index g = 0; g < GROUP; ++g)
                sums[g] = fused(widen(group[g] + k), part, sums[g]);
        }
        return quad_sums(sums);
    }

    // The sum of each entry's weight times its product with d, squared.
    template <class Weights>
    __attribute__((always_inline)) float quadratic(const float* d, Weights weights) const {
        Quad total{};
        for (Index e = 0; e < count; e += GROUP) {
            const Stored* group[GROUP];
            point(e, group);
            fetch(e + AHEAD + (count > SHORT_ROW ? 0 : count));  // a short row is still near
            Quad scores = dots(group, d);
            total += weights(e) * scores * scores;
        }
        return (total[0] + total[2]) + (total[1] + total[3]);
    }

    // out = the sum of amounts(e, product with x) times each vector; `sum` = their plain sum.
    template <bool WithSum, class Amounts>
    __attribute__((always_inline)) void residual(const float* x, Amounts amounts, bool first,
                                                 float* out, float* sum) const {
        const bool fetching = first || count > SHORT_ROW;
        if constexpr (VECTOR_BYTES == 64 && !std::is_same_v<Width, Index>)
            if constexpr (Width::value <= 64) return held<WithSum>(x, amounts, fetching, out, sum);
        const Index size = width;
        for (Index k = 0; k < size; k += lanes) {
            store(out + k, V{});
            if (WithSum) store(sum + k, V{});
        }
        for (Index start = 0; start < count; start += BATCH) {
            const Index batch = std::min(BATCH, count - start);
            const Stored* vectors[BATCH];
            alignas(16) float found[BATCH];
            for (Index e = 0; e < batch; e += GROUP) {
                point(start + e, vectors + e);
                if (fetching) fetch(start + e + AHEAD);
                *(Quad*)(found + e) = amounts(start + e, dots(vectors + e, x));
            }
            constexpr Index most = (VECTOR_BYTES == 64 || !WithSum ? 8 : 4) * lanes;
            Index k = 0;
            for (; k + most <= size; k += most) add<most, WithSum>(vectors, batch, found, k, out, sum);
            for (; k < size; k += PANEL) add<PANEL, WithSum>(vectors, batch, found, k, out, sum);
        }
    }

  private:
    template <Index Span, bool WithSum>
    RIR_INLINE void add(const Stored* const* vectors, Index batch, const float* amounts, Index k,
                        float* out, float* sum) {
        constexpr Index parts = Span / lanes;
        V weighted[parts], plain[parts];
        RIR_UNROLL for (Index v = 0; v < parts; ++v) {
            weighted[v] = load(out + k + v * lanes);
            if (WithSum) plain[v] = load(sum + k + v * lanes);
        }
        for (Index e = 0; e < batch; ++e) {
            V amount = splat(amounts[e]);
            RIR_UNROLL for (Index v = 0; v < parts; ++v) {
                V part = widen(vectors[e] + k + v * lanes);
                weighted[v] = fused(amount, part, weighted[v]);
                if (WithSum) plain[v] += part;
            }
        }
        RIR_UNROLL for (Index v = 0; v < parts; ++v) {
            store(out + k + v * lanes, weighted[v]);
            if (WithSum) store(sum + k + v * lanes, plain[v]);
        }
    }

    // With 32 registers, a whole group stays in them between its two uses.
    template <bool WithSum, class Amounts>
    __attribute__((always_inline)) void held(const float* x, Amounts amounts, bool fetching,
                                             float* out, float* sum) const {
        constexpr Index parts = Width::value / lanes;
        V weighted[parts] = {}, plain[parts] = {};
        for (Index e = 0; e < count; e += GROUP) {
            const Stored* group[GROUP];
            point(e, group);
            if (fetching) fetch(e + AHEAD);
            V rows[GROUP][parts], sums[GROUP] = {};
            RIR_UNROLL for (Index v = 0; v < parts; ++v) {
                RIR_UNROLL for (Index g = 0; g < GROUP; ++g) {
                    rows[g][v] = widen(group[g] + v * lanes);
                    sums[g] = fused(rows[g][v], load(x + v * lanes), sums[g]);
                }
                if (WithSum) plain[v] += (rows[0][v] + rows[1][v]) + (rows[2][v] + rows[3][v]);
            }
            alignas(16) float found[GROUP];
            *(Quad*)found = amounts(e, quad_sums(sums));
            asm("" : "+m"(found));  // broadcasts from memory leave the shuffle units free
            RIR_UNROLL for (Index g = 0; g < GROUP; ++g) {
                RIR_UNROLL for (Index v = 0; v < parts; ++v)
                    weighted[v] = fused(splat(found[g]), rows[g][v], weighted[v]);
            }
        }
        RIR_UNROLL for (Index v = 0; v < parts; ++v) {
            store(out + v * lanes, weighted[v]);
            if (WithSum) store(sum + v * lanes, plain[v]);
        }
    }
};

template <class Solve>
RIR_INLINE void with_entries(const Stream& stream, const Row<float>& row, Solve solve) {
    with_width(row.width, [&](auto width) {
        using Width = decltype(width);
        if constexpr (HAS_HALVES)
            if (stream.halves)
                return solve(Entries<Half, Width>{stream.halves, (const Half*)row.origin, stream.ids,
                                                  stream.count, stream.readable, width},
                             1 / stream.scale);
        solve(Entries<float, Width>{stream.factors, row.origin, stream.ids, stream.count,
                                    stream.readable, width},
              1.f);
    });
}

}  // namespace
