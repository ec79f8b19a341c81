// One step on the logit loss's bound for each user, as simd/sweep.h asks for it. It is the one that
// logit.pyx takes in floats.
#pragma once
#include "pairs.h"
#include "sides.h"

namespace {

// A row's entries are its positives and then its sampled negatives, with importances for confidences.
struct LogitSide {
    enum List { IMPORTANCES, SEEN, WEIGHTS, DESCENTS, LISTS };  // SEEN: a positive's weight as a negative
    static constexpr bool SCORES_AT_THE_END = true;
    Sweep job;
    const int64_t* positive_counts;
    const double* user_weights;  // USER_WEIGHTS
    const float* negative_weights;  // or null
    float rir_weight, regularization;
    Index pair_block;  // at least as many as a block has negatives
    float *statistics, *shared, *entries;
    double* losses;  // or null

    struct Terms {
        Pairs<float> pairs;
        float positives, negatives, pair, others;  // `others` is the unseen items' mean score
    };

    Index pairs_an_entry() const { return padded(pair_block) / 2; }

    auto fetcher() const {
        return [](int32_t) {};
    }

    bool begin(Descent& row, Terms& user) const {
        const UserWeights& given = ((const UserWeights*)user_weights)[row.number];
        if (given.positives == 0) {
            set_zero(statistics + 4 * row.number, 4), set_zero(shared + 2 * row.number, 2);
            if (losses) losses[row.number] = 0;
            return false;
        }
        user.positives = given.positives, user.negatives = given.negatives, user.pair = given.pair;
        row.gram_weight = rir_weight * given.negative_pair * given.negatives;
        row.regularization = regularization;
        const Index positives = positive_counts[row.number];
        user.pairs.resize(positives, row.count - positives, pair_block);
        user.pairs.curvature = row.pairs;
        return true;
    }

    void list(const Descent& row, const Terms& user) const {
        std::copy_n(job.confidences + row.first, row.count, row.lists[IMPORTANCES]);
        user.pairs.rescale(user.pair, row.lists[IMPORTANCES]);
        RIR_EACH_ENTRY(e) store(row.lists[SEEN] + e, ones_below(user.pairs.positives - e));
        for (Index e = 0; negative_weights && e < user.pairs.positives; ++e)
            row.lists[SEEN][e] = negative_weights[row.ids[e]];
    }

    template <class Width>
    void pose(Descent& row, Terms& user, Width width) const {
        user.others = others_of(row, user, row.x, width);
        for (List list : {WEIGHTS, DESCENTS}) store(row.lists[list] + ((row.count - 1) & -FLOATS), Floats{});
        user.pairs.linearise(row.scores, row.lists[IMPORTANCES], false, row.lists[WEIGHTS], row.lists[DESCENTS]);
        Floats weights{};
        RIR_EACH_ENTRY(e) weights += load(row.lists[WEIGHTS] + e) - row.gram_weight * load(row.lists[SEEN] + e);
        row.scale = std::max(row.gram_weight + sum_lanes<float>(weights) / job.weight, 0.f);
    }

    float weigh(const Descent& row, const Terms& user, bool) const {
        RIR_EACH_ENTRY(e) store(row.scores + e, descents_at(row, user, e));
        return row.gram_weight * user.others;
    }

    template <class Width>
    float curvature(const Descent& row, Terms& user, Width width, Floats sums) const {
        RIR_EACH_ENTRY(e) {
            const Floats scores = load(row.scores + e);
            sums = fused(weights_at(row, e) * scores, scores, sums);
        }
        const float others = others_of(row, user, row.direction, width);
        return sum_lanes<float>(sums) - 2 * user.pairs.coupling(row.scores) -
               row.gram_weight * user.negatives * others * others;
    }

    template <class Width>
    void finish(Descent& row, Terms& user, Width width) const {
        pose(row, user, width);
        const float gram_weight = row.gram_weight, others = user.others;
        if (losses) {
            Floats sums{};
            RIR_EACH_PART(k) sums = fused(fused(splat(gram_weight), load(job.spectrum + k), splat(regularization)),
                                          load(row.x + k) * load(row.x + k), sums);
            RIR_EACH_ENTRY(e)
                sums -= gram_weight * load(row.lists[SEEN] + e) * load(row.scores + e) * load(row.scores + e);
            losses[row.number] = user.pairs.loss(row.scores, row.lists[IMPORTANCES]) +
                                 (sum_lanes<float>(sums) - gram_weight * user.negatives * others * others) / 2;
        }
        float *weights = row.lists[WEIGHTS], *targets = row.lists[DESCENTS];
        Floats sums[GROUP] = {};  // weights and targets of the positives, and then of the others
        RIR_EACH_ENTRY(e) {
            const Floats weight = load(weights + e), target = fused(weight, load(row.scores + e), load(targets + e));
            const Floats liked = ones_below(user.pairs.positives - e), seen = gram_weight * load(row.lists[SEEN] + e);
            sums[0] += liked * weight, sums[1] += liked * target;
            sums[2] += (1 - liked) * weight, sums[3] += (1 - liked) * target;
            store(weights + e, weight - seen), store(targets + e, target - others * seen);
        }
        float* out = entries + 2 * row.first;
        for (Index e = 0, count = row.count; e < count; ++e) out[2 * e] = weights[e], out[2 * e + 1] = targets[e];
        shared[2 * row.number] = gram_weight, shared[2 * row.number + 1] = gram_weight * others;
        *(Quad*)(statistics + 4 * row.number) =
            quad_sums(sums) / Quad{user.positives, user.positives, user.negatives, user.negatives} +
            Quad{0, 0, gram_weight, gram_weight * others};
    }

    template <class Width>
    void note_residual(const Descent&, Terms&, Width) const {}
    void note_move(const Descent&, Terms&) const {}

  private:
    template <class Width>
    float others_of(const Descent& row, const Terms& user, const float* vector, Width width) const {
        Floats sums = products_of(vector, job.total, width);
        for (Index e = 0; e < user.pairs.positives; e += FLOATS)
            sums = fused(-load(row.lists[SEEN] + e), load(row.scores + e), sums);
        return sum_lanes<float>(sums) / user.negatives;
    }

    static Floats weights_at(const Descent& row, Index e) {
        return load(row.lists[WEIGHTS] + e) - row.gram_weight * load(row.lists[SEEN] + e);
    }

    static Floats descents_at(const Descent& row, const Terms& user, Index e) {
        return fused(row.gram_weight * load(row.lists[SEEN] + e), load(row.scores + e) - user.others,
                     load(row.lists[DESCENTS] + e));
    }
};

}  // namespace
