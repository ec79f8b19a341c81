// Selecting and sorting a few hundred keys with no branch on their order. A table has a row of them
// for each item, and the standard library's routines spend most of their time on wrong guesses.
#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace {

// A key by which the greater value comes first, and then the lower id. The value is not negative.
inline uint64_t key_of(float value, int32_t id) {
    uint32_t bits;
    std::memcpy(&bits, &value, 4);
    return uint64_t(~bits) << 32 | uint32_t(id);
}

// Moves the `wanted` least of some distinct keys to the front.
inline void select_least(uint64_t* keys, std::ptrdiff_t count, std::ptrdiff_t wanted) {
    for (int round = 0; 0 < wanted && wanted < count; ++round) {
        if (count < 8 || round > 64) return std::nth_element(keys, keys + wanted, keys + count);
        uint64_t sample[] = {keys[count / 8], keys[count / 2], keys[count - 1]};
        std::sort(sample, sample + 3);
        std::ptrdiff_t below = 0;
        for (std::ptrdiff_t k = 0; k < count; ++k) {
            const uint64_t key = keys[k];
            keys[k] = keys[below], keys[below] = key;
            below += key < sample[1];
        }
        if (below >= wanted) count = below;
        else keys += below, count -= below, wanted -= below;
    }
}

// Sorts ids that lie below `end`. `spare` has room for as many.
inline void sort_ids(int32_t* ids, std::ptrdiff_t count, std::ptrdiff_t end, int32_t* spare) {
    if (count < 16) return std::sort(ids, ids + count);
    constexpr int BITS = 6, DIGITS = 1 << BITS;
    int32_t *from = ids, *to = spare;
    for (int shift = 0; (end - 1) >> shift; shift += BITS, std::swap(from, to)) {
        int32_t starts[DIGITS + 1] = {};
        for (std::ptrdiff_t k = 0; k < count; ++k) ++starts[(from[k] >> shift) % DIGITS + 1];
        for (int digit = 1; digit < DIGITS; ++digit) starts[digit] += starts[digit - 1];
        for (std::ptrdiff_t k = 0; k < count; ++k) to[starts[(from[k] >> shift) % DIGITS]++] = from[k];
    }
    if (from != ids) std::copy_n(from, count, ids);
}

}  // namespace
