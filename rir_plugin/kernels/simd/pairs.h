// The logit loss over a user's pairs. The row's entries are its positives and then its sampled
// negatives; both are cut into the same number of blocks, and pairs are formed within a block.
#pragma once
#include "gather.h"
#include "matrix.h"

namespace {

constexpr Index PAIR_BLOCK = 256;  // the most positives, and negatives, that a block can have

// out = exp(values - shift), where that difference is within 80. `size` is a multiple of PANEL.
template <class T>
RIR_INLINE void set_exp(const T* values, T shift, Index size, T* out) {
    if constexpr (sizeof(T) == 8) {
        for (Index k = 0; k < size; ++k) out[k] = std::exp(values[k] - shift);
    } else {
        for (Index k = 0; k < size; k += LANES<T>) {
            constexpr T rounder = 12582912;  // adding it leaves a whole number in the lowest bits
            Vector<T> x = load(values + k) - shift;
            Vector<T> rounded = fused(x, splat(T(1.44269504)), splat(rounder)), twos = rounded - rounder;
            x = fused(twos, splat(T(2.12194440e-4)), fused(twos, splat(T(-0.693359375)), x));
            Vector<T> series = splat(T(1) / 720);
            for (T term : {T(1) / 120, T(1) / 24, T(1) / 6, T(1) / 2, T(1), T(1)})
                series = fused(series, x, splat(term));
            store(out + k, (Vector<T>)((Vector<uint32_t>)series + ((Vector<uint32_t>)rounded << 23)));
        }
    }
}

template <class T>
struct Pairs {
    Index positives = 0, negatives = 0, blocks = 0;
    T* curvature = nullptr;  // a row for each positive, padded with zeros to stride()

    struct Block {
        Index first_positive, positives, first_negative, negatives;
    };

    void resize(Index positive_count, Index negative_count, Index pair_block) {
        positives = positive_count;
        negatives = negative_count;
        blocks = (positives + pair_block - 1) / pair_block;
    }

    Index stride() const { return padded((negatives + blocks - 1) / blocks); }

    Block block(Index b) const {
        Index p = b * positives / blocks, n = b * negatives / blocks;
        return {p, (b + 1) * positives / blocks - p, positives + n,
                (b + 1) * negatives / blocks - n};
    }

    // Scales the positives' importances so that a block stands for as many negatives as there are
    // positives, at `weight` a pair.
    void rescale(double weight, T* importances) const {
        for (Index b = 0; b < blocks; ++b) {
            Block at = block(b);
            T scale = weight * positives / at.negatives;
            for (Index i = 0; i < at.positives; ++i) importances[at.first_positive + i] *= scale;
        }
    }

    // Sets each pair's curvature at `scores`: that of the quadratic upper bound, or with `exact`
    // the loss's own. A pair counts for the product of its two `importances`. Each entry's sum of
    // curvatures goes to `weights`, and minus the loss's derivative in its score to `descents`.
    void linearise(const T* scores, const T* importances, bool exact, T* weights, T* descents) {
        for (Index b = 0; b < blocks; ++b) {
            if (exact) linearise_block<true>(block(b), scores, importances, weights, descents);
            else linearise_block<false>(block(b), scores, importances, weights, descents);
        }
    }

    // out[e] += the sum, over e's pairs, of the curvature times the other entry's value.
    void add_coupling(const T* values, T* out) const {
        for (Index b = 0, step = blocks ? stride() : 0; b < blocks; ++b) {
            Block at = block(b);
            alignas(64) T across[PAIR_BLOCK], sums[PAIR_BLOCK];
            Index span = copy_padded(values + at.first_negative, at.negatives, T(0), across);
            set_zero(sums, span);
            Index i = at.first_positive;
            const Index end = i + at.positives;
            for (; i + GROUP <= end; i += GROUP) {
                const T* bends = curvature + i * step;
                Vector<T> partial[GROUP] = {};
                T totals[GROUP], given[GROUP];
                std::copy_n(values + i, GROUP, given);
                for (Index j = 0; j < span; j += LANES<T>) {
                    Vector<T> column = load(sums + j);
                    RIR_UNROLL for (Index g = 0; g < GROUP; ++g) {
                        partial[g] = fused(load(bends + g * step + j), load(across + j), partial[g]);
                        column = fused(load(bends + g * step + j), splat(given[g]), column);
                    }
                    store(sums + j, column);
                }
                set_sums<GROUP>(partial, totals);
                RIR_UNROLL for (Index g = 0; g < GROUP; ++g) out[i + g] += totals[g];
            }
            for (; i < end; ++i) {
                out[i] += dot(curvature + i * step, across, span);
                add_scaled(values[i], curvature + i * step, sums, span, sums);
            }
            for (Index j = 0; j < at.negatives; ++j) out[at.first_negative + j] += sums[j];
        }
    }

    // The sum, over all pairs, of the curvature times both entries' values.
    T coupling(const T* values) const {
        Vector<T> sums{};
        for (Index b = 0, step = stride(); b < blocks; ++b) {
            Block at = block(b);
            alignas(64) T across[PAIR_BLOCK];
            const Index span = copy_padded(values + at.first_negative, at.negatives, T(0), across);
            for (Index i = at.first_positive; i < at.first_positive + at.positives; ++i) {
                Vector<T> partial{};
                RIR_EACH_VECTOR(j, span) partial = fused(load(curvature + i * step + j), load(across + j), partial);
                sums = fused(splat(values[i]), partial, sums);
            }
        }
        return sum_lanes<T>(sums);
    }

    static Index coupling_work(Index width) { return 3 * PAIR_BLOCK * width; }

    // Takes the coupling off a row's matrix with three products a block, none of them per pair.
    void subtract_coupling(const T** vectors, Index width, T* work, T* matrix) const {
        T *liked = work, *sampled = liked + PAIR_BLOCK * width, *mixed = sampled + PAIR_BLOCK * width;
        for (Index b = 0; b < blocks; ++b) {
            Block at = block(b);
            for (Index i = 0; i < at.positives; ++i)
                std::copy_n(vectors[at.first_positive + i], width, liked + i * width);
            for (Index j = 0; j < at.negatives; ++j)
                std::copy_n(vectors[at.first_negative + j], width, sampled + j * width);
            multiply<Into::assign>(Left<T>{curvature + at.first_positive * stride(), stride(), 1},
                                   Right<T>{sampled, PANEL, width}, at.positives, width,
                                   at.negatives, mixed, width);
            for (Index i = 0; i < width; i += PANEL)
                for (auto [a, c] : {std::pair{liked, mixed}, std::pair{mixed, liked}})
                    multiply<Into::subtract>(Left<T>{a + i, 1, width}, Right<T>{c + i, PANEL, width},
                                             PANEL, width - i, at.positives,
                                             matrix + i * width + i, width);
        }
    }

    double loss(const T* scores, const T* importances) const {
        constexpr int terms = sizeof(T) == 4 ? 7 : 17;
        double total = 0;
        for (Index b = 0; b < blocks; ++b) {
            Block at = block(b);
            Negatives others(at, scores, importances);
            for (Index i = at.first_positive; i < at.first_positive + at.positives; ++i) {
                Vector<T> power = splat(others.power_beside(i - at.first_positive)), sum{};
                for (Index j = 0; j < others.span; j += LANES<T>) {
                    // log(1 + t) = 2 atanh(t / (2 + t)), whose series is short for t up to 1.
                    Vector<T> other = load(others.power + j), lead = load(others.score + j) - scores[i];
                    Vector<T> small = power < other ? power : other, large = power < other ? other : power;
                    Vector<T> ratio = small / (large + large + small), series{};
                    RIR_UNROLL for (int term = terms - 1; term >= 0; --term)
                        series = fused(series, ratio * ratio, splat(T(2) / (2 * term + 1)));
                    Vector<T> value = fused(series, ratio, lead > 0 ? lead : Vector<T>{});
                    sum = fused(load(others.importance + j), value, sum);
                }
                total += double(importances[i]) * sum_lanes<T>(sum);
            }
        }
        return total;
    }

  private:
    // It reads up to a whole panel, which the row's slack allows.
    static Index copy_padded(const T* from, Index count, T filler, T* to) {
        Vector<T> lanes;
        for (Index lane = 0; lane < LANES<T>; ++lane) lanes[lane] = lane;
        const Index span = padded(count);
        for (Index k = 0; k < span; k += LANES<T>)
            store(to + k, lanes < T(count - k) ? load(from + k) : splat(filler));
        return span;
    }

    // A block's negatives, padded to whole vectors, with the exponentials of all its scores.
    struct Negatives {
        // Scores this near the first need one exponential an entry, and not one a pair.
        static constexpr T REACH = sizeof(T) == 4 ? 40 : 300;
        alignas(64) T score[PAIR_BLOCK], importance[PAIR_BLOCK], power[PAIR_BLOCK];
        alignas(64) T positive[PAIR_BLOCK];  // the exponentials or, out of reach, the scores
        Index span;
        bool within_reach = true;

        Negatives(Block at, const T* scores, const T* importances) {
            const T middle = scores[at.first_negative];
            const Index filled = copy_padded(scores + at.first_positive, at.positives, middle, positive);
            span = copy_padded(scores + at.first_negative, at.negatives, middle, score);
            copy_padded(importances + at.first_negative, at.negatives, T(0), importance);
            for (auto [values, count] : {std::pair{positive, filled}, std::pair{score, span}})
                for (Index k = 0; k < count; k += LANES<T>) {
                    Vector<T> gap = load(values + k) - middle;
                    within_reach &= !any_lane(gap * gap > REACH * REACH);
                }
            if (!within_reach) return;
            set_exp(score, middle, span, power);
            set_exp(positive, middle, filled, positive);
        }

        // The exponential of the block's i-th positive, on the scale that `power` has after the call.
        T power_beside(Index i) {
            if (within_reach) return positive[i];
            for (Index j = 0; j < span; ++j)
                power[j] = std::exp(std::clamp<T>(score[j] - positive[i], -REACH, +REACH));
            return 1;
        }
    };

    template <bool exact>
    void linearise_block(Block at, const T* scores, const T* importances, T* weights, T* descents) {
        Negatives others(at, scores, importances);
        alignas(64) T weight[PAIR_BLOCK], descent[PAIR_BLOCK];
        set_zero(weight, others.span);
        set_zero(descent, others.span);
        const Index step = stride();
        auto take = [&](auto count, Index i) __attribute__((always_inline)) {
            constexpr Index rows = count;
            const Index first = at.first_positive + i, span = others.span;
            T* out = curvature + first * step;
            T own_power[rows], own_score[rows], own_share[rows];
            RIR_UNROLL for (Index g = 0; g < rows; ++g) {
                own_power[g] = rows > 1 ? others.positive[i + g] : others.power_beside(i);
                own_score[g] = scores[first + g], own_share[g] = importances[first + g] * T(exact ? 1 : 0.5);
            }
            Vector<T> sums[2 * rows] = {};
            for (Index j = 0; j < span; j += LANES<T>) {
                const Vector<T> power = load(others.power + j), score = load(others.score + j);
                const Vector<T> importance = load(others.importance + j);
                Vector<T> bends = load(weight + j), slopes = load(descent + j);
                RIR_UNROLL for (Index g = 0; g < rows; ++g) {
                    const Vector<T> share = own_share[g] * importance;
                    Vector<T> bend, slope;
                    if constexpr (exact) {
                        const Vector<T> inverse = T(1) / (own_power[g] + power);
                        slope = share * (power * inverse);
                        bend = slope * (own_power[g] * inverse);
                    } else {
                        const Vector<T> gap = own_score[g] - score;
                        bend = share * bound_at(gap, (own_power[g] - power) / ((own_power[g] + power) * gap));
                        slope = fused(-bend, gap, share);
                    }
                    store(out + g * step + j, bend);
                    bends += bend, slopes -= slope, sums[g] += bend, sums[rows + g] += slope;
                }
                store(weight + j, bends), store(descent + j, slopes);
            }
            set_sums<rows>(sums, weights + first), set_sums<rows>(sums + rows, descents + first);
        };
        Index i = 0;
        for (; others.within_reach && i + GROUP <= at.positives; i += GROUP)
            take(std::integral_constant<Index, GROUP>{}, i);
        for (; i < at.positives; ++i) take(std::integral_constant<Index, 1>{}, i);
        std::copy_n(weight, at.negatives, weights + at.first_negative);
        std::copy_n(descent, at.negatives, descents + at.first_negative);
    }

    // tanh(gap / 2) / gap, given that `ratio` of exponentials, whose difference cancels near 0.
    RIR_INLINE Vector<T> bound_at(Vector<T> gap, Vector<T> ratio) {
        const Vector<T> square = gap * gap;
        Vector<T> series = splat(T(0.5));
        if constexpr (sizeof(T) == 8)
            series = fused(square, fused(square, splat(T(1) / 240), splat(T(-1) / 24)), series);
        return square < T(sizeof(T) == 4 ? 4e-4 : 1e-4) ? series : ratio;
    }

    template <Index Rows>
    RIR_INLINE void set_sums(const Vector<T>* sums, T* out) {
        if constexpr (Rows == GROUP && sizeof(T) == 4) return void(*(Quad*)out = quad_sums(sums));
        RIR_UNROLL for (Index g = 0; g < Rows; ++g) out[g] = sum_lanes<T>(sums[g]);
    }
};

}  // namespace
