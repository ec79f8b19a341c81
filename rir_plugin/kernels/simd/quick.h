// Conjugate gradients on one row in float32, as one inlined whole with the width as a constant.
// It solves the problems that users.pxd and square.pyx pose for ridge.pxd, without their lists.
#pragma once
#include "stream.h"

namespace {

struct Stopping {
    int steps;
    double tolerance;
};

// A user's weights: on each item's square, on all pairs, and on the negatives' spread.
struct UserTerms {
    float entry, all_pairs, spread, margin, over_positives, over_negatives;
};

#define RIR_EACH_PART(k) \
    _Pragma("GCC unroll 8") for (Index k = 0, end = width; k < end; k += LANES<float>)

// As ridge.pxd's. `product(d, out)` sets out = -Ad, and `curvature(d)` gives d'Ad, both without
// the diagonal. Returns by how much twice the row's objective has fallen.
template <class Width, class Product, class Curvature>
RIR_INLINE float descend_quickly(const Row<float>& row, Width width, Stopping stopping, float* x,
                                 Product product, Curvature curvature_of) {
    using V = Vector<float>;
    float *residual = row.residual, *direction = row.direction, *bent = row.product;
    const float *preconditioner = row.preconditioner, *diagonal = row.diagonal;
    float previous = 1, enough = 1e-30, fallen = 0;
    for (int step = 0; step < stopping.steps; ++step) {
        V errors{}, squares{};
        RIR_EACH_PART(k) {
            V scaled = load(preconditioner + k) * load(residual + k);
            errors = fused(scaled, load(residual + k), errors);
            store((step ? bent : direction) + k, scaled);
        }
        const float error = sum_lanes<float>(errors);
        if (stopping.tolerance && step == 1) {  // one step has about settled the size
            RIR_EACH_PART(k) squares = fused(load(diagonal + k) * load(x + k), load(x + k), squares);
            const float size = sum_lanes<float>(squares);
            enough = std::max<float>(enough, stopping.tolerance * stopping.tolerance * size);
            squares = V{};
        }
        if (!(error > enough)) break;
        if (step) RIR_EACH_PART(k)
            store(direction + k, fused(splat(error / previous), load(direction + k), load(bent + k)));
        const bool last = step + 1 == stopping.steps;
        float curvature = 0;
        if (last) {
            RIR_EACH_PART(k)
                squares = fused(load(diagonal + k) * load(direction + k), load(direction + k), squares);
            curvature = curvature_of(direction);
        } else {
            product(direction, bent);
            RIR_EACH_PART(k) {
                V whole = load(bent + k) - load(diagonal + k) * load(direction + k);
                store(bent + k, whole);
                squares -= whole * load(direction + k);
            }
        }
        curvature += sum_lanes<float>(squares);
        if (!(curvature > 1e-6f * error)) break;  // only rounding is left
        const V length = splat(error / curvature);
        RIR_EACH_PART(k) store(x + k, fused(length, load(direction + k), load(x + k)));
        if (!last) RIR_EACH_PART(k) store(residual + k, fused(length, load(bent + k), load(residual + k)));
        previous = error, fallen += error * length[0];
    }
    return fallen;
}

// For a user whose items all weigh the same, once the row has its diagonal. Leaves the means in the
// row, and returns the user's loss if it is asked to.
static inline double quick_user(const Row<float>& row, const Stream& stream, UserTerms user,
                                const float* total, Stopping stopping, bool with_loss, float* x) {
    using V = Vector<float>;
    double loss = 0;
    with_entries(stream, row, [&](auto entries, float unit) {
        const auto width = entries.width;
        float *residual = row.residual, *liked = row.positive_mean, *others = row.negative_mean;
        const float weight = user.entry * unit * unit;
        auto amounts = [=](Index, Quad scores) { return -weight * scores; };
        struct Shares {
            float liked, others, liked_score, others_score;
        };
        auto shares_in = [&](const float* v) {  // of the two means, in -Av
            V sums[GROUP] = {};
            RIR_EACH_PART(k) {
                sums[0] = fused(load(liked + k), load(v + k), sums[0]);
                sums[1] = fused(load(others + k), load(v + k), sums[1]);
            }
            const Quad scores = quad_sums(sums);
            return Shares{user.all_pairs * scores[1],
                          user.all_pairs * (scores[0] - scores[1]) + user.spread * scores[1],
                          scores[0], scores[1]};
        };
        auto add_means = [&](float first, float second, float* out) {
            RIR_EACH_PART(k) store(out + k, fused(splat(first), load(liked + k),
                                                  fused(splat(second), load(others + k), load(out + k))));
        };

        entries.template residual<true>(x, amounts, true, residual, liked);
        RIR_EACH_PART(k) {
            V sum = unit * load(liked + k);
            store(liked + k, sum * user.over_positives);
            store(others + k, (load(total + k) - sum) * user.over_negatives);
            store(residual + k, load(residual + k) - load(row.diagonal + k) * load(x + k));
        }
        const Shares start = shares_in(x);
        const float pull = user.all_pairs * user.margin;
        add_means(start.liked + pull, start.others - pull, residual);
        if (with_loss)  // with r = b - Ax, it is a constant less x'(b + r) / 2
            loss = double(pull) * (double(user.margin) - (start.liked_score - start.others_score)) -
                   dot(x, residual, row.width);
        loss -= descend_quickly(
            row, width, stopping, x,
            [&](const float* d, float* out) {
                const Shares shares = shares_in(d);
                entries.template residual<false>(d, amounts, false, out, nullptr);
                add_means(shares.liked, shares.others, out);
            },
            [&](const float* d) {
                const Shares shares = shares_in(d);
                return entries.quadratic(d, [=](Index) { return weight; }) -
                       (shares.liked * shares.liked_score + shares.others * shares.others_score);
            });
    });
    return loss / 2;
}

// For an item, once the row has its diagonal, and its entries' weights and targets. `total`, times
// `total_weight`, is the rest of b.
static inline void quick_item(const Row<float>& row, const Stream& stream, const float* total,
                              float total_weight, Stopping stopping, float* x) {
    with_entries(stream, row, [&](auto entries, float unit) {
        const auto width = entries.width;
        auto quad = [](const float* values) { return *(const Quad*)values; };
        const float *own_weights = row.weights, *targets = row.targets;
        auto weights = [=](Index e) { return unit * unit * quad(own_weights + e); };
        float* residual = row.residual;
        entries.template residual<false>(
            x, [=](Index e, Quad scores) { return unit * quad(targets + e) - weights(e) * scores; },
            true, residual, nullptr);
        RIR_EACH_PART(k) store(residual + k, fused(splat(total_weight), load(total + k),
                                                   load(residual + k) - load(row.diagonal + k) * load(x + k)));
        descend_quickly(
            row, width, stopping, x,
            [&](const float* d, float* out) {
                entries.template residual<false>(
                    d, [=](Index e, Quad scores) { return -weights(e) * scores; }, false, out, nullptr);
            },
            [&](const float* d) { return entries.quadratic(d, weights); });
    });
}

#if defined(__clang__)
#define RIR_PICK __builtin_shufflevector
#else
#define RIR_PICK(a, b, ...) __builtin_shuffle(a, b, VectorOf<int32_t, 16>::type{__VA_ARGS__})
#endif

// An item's entries from its users' statistics, four at a time. Returns the sum of the weights.
static inline float quick_entries(const Row<float>& row, const Stream& stream,
                                  const float* statistics, const float* confidences,
                                  float negative_weight) {
    const Index count = stream.count;
    Quad totals{};
    float *weights = row.weights, *targets = row.targets;
    const int32_t* ids = stream.ids;
    auto fill = [&](Index e, Index last) __attribute__((always_inline)) {
        Quad own[GROUP], shares = Quad{} + 1;
        RIR_UNROLL for (Index g = 0; g < GROUP; ++g)
            own[g] = *(const Quad*)(statistics + 4 * Index(ids[e + std::min(g, last)]));
        if (confidences)
            RIR_UNROLL for (Index g = 0; g < GROUP; ++g) shares[g] = confidences[e + std::min(g, last)];
        const Quad low[] = {RIR_PICK(own[0], own[1], 0, 4, 1, 5), RIR_PICK(own[2], own[3], 0, 4, 1, 5)};
        const Quad high[] = {RIR_PICK(own[0], own[1], 2, 6, 3, 7), RIR_PICK(own[2], own[3], 2, 6, 3, 7)};
        Quad found = shares * RIR_PICK(low[0], low[1], 0, 1, 4, 5) -
                     negative_weight * RIR_PICK(high[0], high[1], 0, 1, 4, 5);
        if (last < GROUP - 1) found = Quad{0, 1, 2, 3} <= float(last) ? found : Quad{};
        *(Quad*)(weights + e) = found, totals += found;
        *(Quad*)(targets + e) = shares * RIR_PICK(low[0], low[1], 2, 3, 6, 7) -
                                negative_weight * RIR_PICK(high[0], high[1], 2, 3, 6, 7);
    };
    Index e = 0;
    for (; e + GROUP <= count; e += GROUP) {
        if (stream.halves && e + 3 * AHEAD <= stream.readable)  // so there are many users
            RIR_UNROLL for (Index g = 0; g < GROUP; ++g)
                __builtin_prefetch(statistics + 4 * Index(ids[e + 2 * AHEAD + g]));
        fill(e, GROUP - 1);
    }
    if (e < count) fill(e, count - 1 - e);
    return (totals[0] + totals[2]) + (totals[1] + totals[3]);
}

}  // namespace
