// One row of the neighbour table: what lies near an item's events, and the best of that.
#pragma once
#include "buffer.h"
#include "selection.h"

namespace {

// An event among the users' sequences, with how many of its user's lie on each side, up to 65535.
struct Place {
    int32_t at;
    uint16_t before, after;
};

// With no order, an event's pairs share one weight, so that a long history says no more.
RIR_INLINE float share_of(Place place, Index window, float pairs) {
    return pairs ? pairs / std::min<Index>(place.before + place.after + 1, 2 * window) : 1;
}

struct Counting {
    const int32_t* items;  // of the sequences
    const Place* places;
    Index place_count, item_count, window, kept;
    float pairs;
    const float* by_offset;  // four for each: the nearness, and the three kinds of transition
    const float* column_scales;
};

// `Sums` has the nearness alone, or the transitions too.
template <int Lanes>
class RowCounter {
    using Sums = typename VectorOf<float, 4 * Lanes>::type;
    Scratch scratch;
    Counting job;
    Sums *by_item, *listed;
    int32_t *touched, *keys, *chosen;

    template <class T>
    T* take() {
        return static_cast<T*>(scratch.take(job.item_count + 1, sizeof(T)));
    }

    // Returns how many other items lie near these events of an item.
    Index add_up(int32_t item, Index first, Index end) {
        const Counting job = this->job;
        Sums* const sums = by_item;
        const bool is_far = job.item_count * sizeof(Sums) > 3'000'000;  // from the core's own caches
        int32_t* next = touched;
        sums[item][0] = 1;  // so that it is never listed as its own neighbour
        for (Index e = first; e < end; ++e) {
            const Index later = job.places[std::min(e + 12, job.place_count - 1)].at;
            __builtin_prefetch(job.items + std::max<Index>(later - 8, 0));
            __builtin_prefetch(job.items + std::min(later + 8, job.place_count));
            if (is_far) {
                const Place soon = job.places[std::min(e + 4, job.place_count - 1)];
                const int32_t* other = job.items + soon.at - std::min<Index>(soon.before, job.window);
                for (; other <= job.items + soon.at + std::min<Index>(soon.after, job.window); ++other)
                    __builtin_prefetch(sums + *other);
            }
            const Place place = job.places[e];
            const float share = share_of(place, job.window, job.pairs);
            const Index last = std::min<Index>(place.after, job.window);
            for (Index offset = -std::min<Index>(place.before, job.window); offset <= last; ++offset) {
                const int32_t other = *next = job.items[place.at + offset];
                Sums weights;
                int32_t bits;
                std::memcpy(&weights, job.by_offset + 4 * (job.window + offset), sizeof weights);
                std::memcpy(&bits, sums + other, 4);
                next += !bits;
                sums[other] += share * weights;
            }
        }
        sums[item] = Sums{};
        return next - touched;
    }

  public:
    explicit RowCounter(const Counting& job)
        : job(job), by_item(static_cast<Sums*>(scratch.take_table(job.item_count + 1, sizeof(Sums)))), listed(take<Sums>()), touched(take<int32_t>()),
          keys(take<int32_t>()), chosen(take<int32_t>()) {}

    Index write_row(int32_t item, Index first, Index end, float row_scale, int32_t* ids, float* values,
                    uint16_t* shares) {
        const Index size = add_up(item, first, end);
        typename VectorOf<double, 8 * Lanes>::type totals{};
        for (Index k = 0; k < size; ++k) {
            Sums sums = by_item[touched[k]];
            by_item[touched[k]] = Sums{};
            if constexpr (Lanes > 1) totals += __builtin_convertvector(sums, decltype(totals));
            sums[0] *= job.column_scales[touched[k]];
            listed[k] = sums;
            keys[k] = key_of(sums[0]);
        }
        const Index count = choose_best(keys, touched, size, job.kept, chosen);
        const Sums scales = __builtin_convertvector(65535 / (totals + 3), Sums);
        for (Index k = 0; k < count; ++k) {
            const Sums sums = listed[chosen[k]];
            ids[k] = touched[chosen[k]], values[k] = sums[0] * row_scale;
            if constexpr (Lanes > 1) {
                const auto whole = __builtin_convertvector(sums * scales + 0.5f, VectorOf<int32_t, 16>::type);
                RIR_UNROLL for (int kind = 0; kind < 3; ++kind) shares[3 * k + kind] = whole[kind + 1];
            }
        }
        return count;
    }
};

// Writes some rows one after another, and returns how many entries they have.
static inline Index write_rows(const Counting& job, const int64_t* item_starts, const float* row_scales,
                               Index first, Index count, int64_t* counts, int32_t* ids, float* values,
                               uint16_t* shares) {
    auto write = [&](auto&& counter) {
        Index written = 0;
        for (Index item = first; item < first + count; ++item) {
            const Index end = item_starts[item + (row_scales[item] > 0)];
            written += counts[item - first] =
                counter.write_row(item, item_starts[item], end, row_scales[item], ids + written,
                                  values + written, shares ? shares + 3 * written : nullptr);
        }
        return written;
    };
    return shares ? write(RowCounter<4>(job)) : write(RowCounter<1>(job));
}

}  // namespace
