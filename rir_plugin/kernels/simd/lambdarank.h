// LambdaRank: each pair of a hit and a miss has a logistic loss, times what swapping them would change.
#pragma once
#include "buffer.h"
#include "network.h"
#include "selection.h"

namespace {

struct RankedLists {  // as in hybrid/weights.py
    const float* signals;
    const uint8_t *real, *hits;
    const double* ideals;
    Index count, candidates, width;
};

static inline void add_list_derivatives(const RankedLists& lists, const float* given,
                                        const float* worth, bool with_hessian, float* sums) {
    const Index count = lists.candidates, room = padded(count), width = padded(lists.width);
    Scratch scratch;
    auto floats = [&](Index size) { return static_cast<float*>(scratch.take(size, 4)); };
    float *weights = floats(width), *rows = floats(room * width), *bent = floats(room * width);
    float *scores = floats(room), *worths = floats(room), *misses = floats(room);
    float *pulls = floats(room), *bends = floats(room), *of_hit = floats(room), *crossed = floats(width);
    std::copy_n(given, lists.width, weights);
    std::fill_n(scores, room, -1e9f);
    auto add_candidates = [&](const float* amounts, float* out) {
        multiply<Into::add>(Left<float>{amounts, 0, 1}, Right<float>{rows, PANEL, width}, 1, width,
                            count, out, width);
    };
    for (Index list = 0; list < lists.count; ++list) {
        const float* signals = lists.signals + list * count * lists.width;
        const uint8_t *real = lists.real + list * count, *hits = lists.hits + list * count;
        // Only differences count, and small numbers keep their digits.
        for (Index i = 0; i < count; ++i)
            for (Index k = 0; k < lists.width; ++k)
                rows[i * width + k] = signals[i * lists.width + k] - signals[k];
        for (Index i = 0; i < count; ++i) {
            scores[i] = real[i] ? dot(rows + i * width, weights, width) : -1e9f;
            misses[i] = (real[i] && !hits[i]) / float(lists.ideals[list]);
        }
        for (Index i = 0; i < count; ++i) worths[i] = worth[rank_of(scores, count, i)];
        set_zero(pulls, room), set_zero(bends, room);
        if (with_hessian) set_zero(bent, count * width);
        for (Index hit = 0; hit < count; ++hit) {
            if (!hits[hit]) continue;
            Vector<float> pulled{}, bending{};
            for (Index k = 0; k < room; k += LANES<float>) {
                const auto lead = load(scores + k) - scores[hit], gap = load(worths + k) - worths[hit];
                const auto odds = exp_below_zero(lead > 0 ? -lead : lead), likelier = 1 / (1 + odds);
                const auto weight = (gap > 0 ? gap : -gap) * load(misses + k) * likelier;
                const auto pull = lead > 0 ? weight : weight * odds, bend = weight * odds * likelier;
                store(pulls + k, load(pulls + k) + pull), store(bends + k, load(bends + k) + bend);
                store(of_hit + k, bend);
                pulled += pull, bending += bend;
            }
            pulls[hit] -= sum_lanes<float>(pulled), bends[hit] += sum_lanes<float>(bending);
            if (!with_hessian) continue;
            set_zero(crossed, width), add_candidates(of_hit, crossed);
            set_scaled(-2, crossed, width, bent + hit * width);
        }
        add_candidates(pulls, sums);
        if (!with_hessian) continue;
        for (Index i = 0; i < count; ++i)
            add_scaled(bends[i], rows + i * width, bent + i * width, width, bent + i * width);
        multiply<Into::add>(Left<float>{rows, 1, width}, Right<float>{bent, PANEL, width},
                            lists.width, width, count, sums + width, width);
    }
}

}  // namespace
