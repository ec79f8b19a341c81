// The square loss's problems for users and for items, as simd/sweep.h asks for them. They are those
// that users.pxd and square.pyx pose for ridge.pxd.
#pragma once
#include "sweep.h"

namespace {

#define RIR_EACH_ENTRY(e) for (Index e = 0, end = row.count; e < end; e += FLOATS)

template <class Width>
RIR_INLINE Floats products_of(const float* a, const float* b, Width width) {
    Floats sums{};
    RIR_EACH_PART(k) sums = fused(load(a + k), load(b + k), sums);
    return sums;
}

RIR_INLINE Floats ones_below(Index count) {
    Floats lanes;
    for (Index lane = 0; lane < FLOATS; ++lane) lanes[lane] = lane;
    return lanes < float(count) ? splat(1.f) : Floats{};
}

// A user's lists are its items' confidences, and their weights as negatives.
struct UserSide {
    static constexpr Index LISTS = 2;
    static constexpr bool SCORES_AT_THE_END = false;
    Sweep job;
    const double* user_weights;  // USER_WEIGHTS
    const float* negative_weights;  // or null
    float rir_weight, regularization, margin;
    float* statistics;
    double* losses;  // or null

    struct Means {
        float liked, others;  // of a vector's scores
    };
    struct Terms {
        float over_positives, over_negatives, positive_weight, pair_weight, all_pairs, spread;
        Means of_x, of_direction;
        double loss;
    };

    Index pairs_an_entry() const { return 0; }

    auto fetcher() const {
        return [](int32_t) {};
    }

    // False for a user with no pair.
    bool begin(Descent& row, Terms& user) const {
        const UserWeights& given = ((const UserWeights*)user_weights)[row.number];
        const float positives = given.positives, negatives = given.negatives, pair = given.pair;
        if (positives == 0) {
            set_zero(statistics + 4 * row.number, 4);
            if (losses) losses[row.number] = 0;
            return false;
        }
        user.over_positives = 1 / positives, user.over_negatives = 1 / negatives;
        user.positive_weight = pair * negatives, user.pair_weight = pair * positives;
        user.all_pairs = user.pair_weight * negatives;
        row.gram_weight = user.pair_weight + rir_weight * float(given.negative_pair) * negatives;
        user.spread = row.gram_weight * negatives;
        row.scale = (user.all_pairs + user.spread) / job.weight, row.regularization = regularization;
        return true;
    }

    void list(const Descent& row, const Terms&) const {
        RIR_EACH_ENTRY(e) {
            const Floats ones = ones_below(row.count - e);
            store(row.lists[0] + e, ones), store(row.lists[1] + e, ones);
        }
        if (job.confidences) std::copy_n(job.confidences + row.first, row.count, row.lists[0]);
        if (negative_weights)
            for (Index e = 0; e < row.count; ++e) row.lists[1][e] = negative_weights[row.ids[e]];
    }

    template <class Width>
    void pose(const Descent& row, Terms& user, Width width) const {
        Floats sums[GROUP] = {{}, products_of(row.x, job.total, width)};
        RIR_EACH_ENTRY(e) {
            sums[0] = fused(load(row.lists[0] + e), load(row.scores + e), sums[0]);
            sums[1] = fused(-load(row.lists[1] + e), load(row.scores + e), sums[1]);
        }
        const Quad totals = quad_sums(sums);
        user.of_x = {totals[0] * user.over_positives, totals[1] * user.over_negatives};
    }

    // Replaces the scores with amounts, and returns that of the fixed side's total.
    float weigh(const Descent& row, const Terms& user, bool of_x) const {
        const Means means = of_x ? user.of_x : user.of_direction;
        const float lead = of_x ? margin : 0;
        const float target = user.positive_weight * (lead + means.others);
        const float shared = user.pair_weight * (means.liked - means.others - lead) + row.gram_weight * means.others;
        const float positive = user.positive_weight, negative = row.gram_weight;
        RIR_EACH_ENTRY(e) {
            const Floats scores = load(row.scores + e);
            store(row.scores + e, fused(load(row.lists[0] + e), target - positive * scores,
                                        load(row.lists[1] + e) * (negative * scores - shared)));
        }
        return shared;
    }

    // With r = b - Ax, twice the loss is a constant less x'(b + r).
    template <class Width>
    void note_residual(const Descent& row, Terms& user, Width width) const {
        user.loss = !losses ? 0
                            : double(user.all_pairs) * margin * (double(margin) - user.of_x.liked + user.of_x.others) -
                                  dot(row.x, row.residual, width);
    }

    template <class Width>
    float curvature(const Descent& row, Terms& user, Width width, Floats diagonal_part) const {
        Floats sums[GROUP] = {{}, products_of(row.direction, job.total, width), diagonal_part};
        const float positive = user.positive_weight, negative = row.gram_weight;
        RIR_EACH_ENTRY(e) {
            const Floats scores = load(row.scores + e);
            const Floats liked = load(row.lists[0] + e) * scores, seen = load(row.lists[1] + e) * scores;
            sums[0] += liked, sums[1] -= seen;
            sums[2] = fused(positive * liked - negative * seen, scores, sums[2]);
        }
        const Quad totals = quad_sums(sums);
        const float liked = totals[0] * user.over_positives, others = totals[1] * user.over_negatives;
        user.of_direction = {liked, others};
        return totals[2] - others * (user.all_pairs * (2 * liked - others) + user.spread * others);
    }

    void note_move(const Descent& row, Terms& user) const {
        user.of_x.liked += row.length * user.of_direction.liked;
        user.of_x.others += row.length * user.of_direction.others;
        user.loss -= row.length * row.error;
    }

    template <class Width>
    void finish(const Descent& row, const Terms& user, Width) const {
        const auto [liked, others] = user.of_x;
        *(Quad*)(statistics + 4 * row.number) = Quad{
            user.positive_weight, user.positive_weight * (margin + others), row.gram_weight,
            user.pair_weight * (liked - others - margin) + row.gram_weight * others};
        if (losses) losses[row.number] = user.loss / 2;
    }
};

#if defined(__clang__)
#define RIR_PICK __builtin_shufflevector
#else
#define RIR_PICK(a, b, ...) __builtin_shuffle(a, b, VectorOf<int32_t, 16>::type{__VA_ARGS__})
#endif

// An item's lists are its entries' weights and targets.
struct ItemSide {
    static constexpr Index LISTS = 2;
    static constexpr bool SCORES_AT_THE_END = false;
    Sweep job;
    const float* statistics;  // of the users
    const float* ready;  // or null: a weight and a target for each entry
    const float* negative_weights;  // or null
    const double* regularizations;

    struct Terms {};

    Index pairs_an_entry() const { return 0; }

    auto fetcher() const {
        return [users = statistics](int32_t user) { __builtin_prefetch(users + 4 * Index(user), 0, 2); };
    }

    bool begin(Descent& row, Terms&) const {
        row.gram_weight = negative_weights ? negative_weights[row.number] : 1;
        row.regularization = regularizations[row.number];
        return true;
    }

    void list(const Descent& row, const Terms&) const {
        float *weights = row.lists[0], *targets = row.lists[1];
        const Index count = row.count;
        if (ready) {
            const float* pairs = ready + 2 * row.first;
            for (Index e = 0; e < count; ++e) weights[e] = pairs[2 * e], targets[e] = pairs[2 * e + 1];
            return;
        }
        const float negative_weight = row.gram_weight, *users = statistics;
        const float* confidences = job.confidences ? job.confidences + row.first : nullptr;
        const int32_t* ids = row.ids;
        for (Index e = 0; e < count; e += GROUP) {
            Quad of_user[GROUP], shares = Quad{} + 1;
            RIR_UNROLL for (Index g = 0; g < GROUP; ++g) of_user[g] = *(const Quad*)(users + 4 * Index(ids[e + g]));
            if (confidences)
                RIR_UNROLL for (Index g = 0; g < GROUP; ++g) shares[g] = confidences[std::min(e + g, count - 1)];
            const Quad low[] = {RIR_PICK(of_user[0], of_user[1], 0, 4, 1, 5), RIR_PICK(of_user[2], of_user[3], 0, 4, 1, 5)};
            const Quad high[] = {RIR_PICK(of_user[0], of_user[1], 2, 6, 3, 7), RIR_PICK(of_user[2], of_user[3], 2, 6, 3, 7)};
            *(Quad*)(weights + e) = shares * RIR_PICK(low[0], low[1], 0, 1, 4, 5) -
                                    negative_weight * RIR_PICK(high[0], high[1], 0, 1, 4, 5);
            *(Quad*)(targets + e) = shares * RIR_PICK(low[0], low[1], 2, 3, 6, 7) -
                                    negative_weight * RIR_PICK(high[0], high[1], 2, 3, 6, 7);
        }
    }

    template <class Width>
    void pose(Descent& row, Terms&, Width) const {
        if (const Index e = row.count & -FLOATS; e < row.count)
            for (float* list : {row.lists[0], row.lists[1]}) store(list + e, ones_below(row.count - e) * load(list + e));
        Floats weights{};
        RIR_EACH_ENTRY(e) weights += load(row.lists[0] + e);
        row.scale = std::max(row.gram_weight + sum_lanes<float>(weights) / job.weight, 0.f);
    }

    float weigh(const Descent& row, const Terms&, bool of_x) const {
        RIR_EACH_ENTRY(e) store(row.scores + e, fused(-load(row.lists[0] + e), load(row.scores + e),
                                                      of_x ? load(row.lists[1] + e) : Floats{}));
        return of_x ? row.gram_weight : 0;
    }

    template <class Width>
    float curvature(const Descent& row, Terms&, Width, Floats sums) const {
        RIR_EACH_ENTRY(e) sums = fused(load(row.lists[0] + e) * load(row.scores + e), load(row.scores + e), sums);
        return sum_lanes<float>(sums);
    }

    template <class Width>
    void note_residual(const Descent&, Terms&, Width) const {}
    void note_move(const Descent&, Terms&) const {}
    template <class Width>
    void finish(const Descent&, const Terms&, Width) const {}
};

}  // namespace
