// Chooses and orders some hundred values by counting, which takes no branch on their order.
#pragma once
#include "vector.h"

namespace {

// The `wanted`-th greatest of some keys from -1 up, or a lower number that no other key reaches.
RIR_INLINE int32_t key_reached_by(const int32_t* keys, Index count, Index wanted) {
    int32_t low = INT32_MAX, high = 0;
    for (Index k = 0; k < count; ++k) low = std::min(low, keys[k]), high = std::max(high, keys[k]);
    while (low < high) {
        const int32_t trial = high - (high - low) / 2;
        int32_t reaching = 0;
        for (Index k = 0; k < count; ++k) reaching += keys[k] >= trial;
        if (reaching == wanted) return trial;
        if (reaching > wanted) low = trial;
        else high = trial - 1;
    }
    return low;
}

// The bits of a number that is not negative, which are in the order of such numbers.
RIR_INLINE int32_t key_of(float value) {
    int32_t key;
    std::memcpy(&key, &value, 4);
    return key;
}

// Lists the places of the `kept` greatest keys, in no order, and returns how many there are. The
// lower id wins a tie. `chosen` has room for `size`.
RIR_INLINE Index choose_best(const int32_t* keys, const int32_t* ids, Index size, Index kept,
                             int32_t* chosen) {
    const int32_t least = size > kept ? key_reached_by(keys, size, kept) : -1;
    Index count = 0;
    for (Index k = 0; k < size; ++k) chosen[count] = k, count += keys[k] >= least;
    if (count <= kept) return count;
    int32_t* tied = std::partition(chosen, chosen + count, [&](int32_t k) { return keys[k] > least; });
    std::nth_element(tied, chosen + kept, chosen + count, [&](int32_t a, int32_t b) { return ids[a] < ids[b]; });
    return kept;
}

// How many of `count` scores, padded with lower ones, come before that of place `at`.
RIR_INLINE Index rank_of(const float* scores, Index count, Index at) {
    Vector<int32_t> before{}, places;
    for (Index lane = 0; lane < LANES<float>; ++lane) places[lane] = lane;
    for (Index k = 0; k < count; k += LANES<float>, places += int32_t(LANES<float>)) {
        const auto others = load(scores + k);
        before -= (others > scores[at]) | ((others == scores[at]) & (places < int32_t(at)));
    }
    return sum_lanes<float>(__builtin_convertvector(before, Vector<float>));
}

}  // namespace
