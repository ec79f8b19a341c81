// The logit loss over a user's pairs. The row's entries are its positives and then its sampled
// negatives; both are cut into the same number of blocks, and pairs are formed within a block.
#pragma once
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
            for (Index i = at.first_positive; i < at.first_positive + at.positives; ++i) {
                out[i] += dot(curvature + i * step, across, span);
                add_scaled(values[i], curvature + i * step, sums, span, sums);
            }
            for (Index j = 0; j < at.negatives; ++j) out[at.first_negative + j] += sums[j];
        }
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
                Vector<T> own = splat(others.power_beside(i - at.first_positive)), sum{};
                for (Index j = 0; j < others.span; j += LANES<T>) {
                    // log(1 + t) = 2 atanh(t / (2 + t)), whose series is short for t up to 1.
                    Vector<T> other = load(others.power + j), lead = load(others.score + j) - scores[i];
                    Vector<T> small = own < other ? own : other, large = own < other ? other : own;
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
            const Index own = copy_padded(scores + at.first_positive, at.positives, middle, positive);
            span = copy_padded(scores + at.first_negative, at.negatives, middle, score);
            copy_padded(importances + at.first_negative, at.negatives, T(0), importance);
            for (auto [values, count] : {std::pair{positive, own}, std::pair{score, span}})
                for (Index k = 0; k < count; k += LANES<T>) {
                    Vector<T> gap = load(values + k) - middle;
                    within_reach &= !any_lane(gap * gap > REACH * REACH);
                }
            if (!within_reach) return;
            set_exp(score, middle, span, power);
            set_exp(positive, middle, own, positive);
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
        // Below this gap the difference of exponentials cancels, and a series takes over.
        constexpr T small = sizeof(T) == 4 ? 0.25 : 0.01;
        Negatives others(at, scores, importances);
        const T *score = others.score, *importance = others.importance, *power = others.power;
        const Index span = others.span, step = stride();
        alignas(64) T weight[PAIR_BLOCK], descent[PAIR_BLOCK];
        set_zero(weight, span);
        set_zero(descent, span);
        for (Index i = at.first_positive; i < at.first_positive + at.positives; ++i) {
            T own_power = others.power_beside(i - at.first_positive);
            T own_score = scores[i], own_importance = importances[i];
            T* out = curvature + i * step;
            Vector<T> own_weight{}, own_descent{};
            for (Index j = 0; j < span; j += LANES<T>) {
                Vector<T> other = load(power + j), share = own_importance * load(importance + j);
                Vector<T> bend, slope;
                if constexpr (exact) {
                    Vector<T> inverse = T(1) / (own_power + other);
                    slope = share * (other * inverse);
                    bend = slope * (own_power * inverse);
                } else {
                    Vector<T> gap = own_score - load(score + j), square = gap * gap;
                    Vector<T> series = fused(
                        square, fused(square, splat(T(1) / 240), splat(T(-1) / 24)), splat(T(0.5)));
                    Vector<T> ratio = (own_power - other) / ((own_power + other) * gap);
                    Vector<T> half = T(0.5) * share;
                    bend = half * (square < small * small ? series : ratio);
                    slope = fused(-bend, gap, half);
                }
                store(out + j, bend);
                store(weight + j, load(weight + j) + bend);
                store(descent + j, load(descent + j) - slope);
                own_weight += bend;
                own_descent += slope;
            }
            weights[i] = sum_lanes<T>(own_weight);
            descents[i] = sum_lanes<T>(own_descent);
        }
        std::copy_n(weight, at.negatives, weights + at.first_negative);
        std::copy_n(descent, at.negatives, descents + at.first_negative);
    }
};

}  // namespace
