// Gram matrices and rotations of float32 rows, through 16-bit integers.
#pragma once
#include "buffer.h"
#include "pool.h"
#include "integers.h"
#include "matrix.h"

namespace {

constexpr int QUANTISED_ROWS = VECTOR_BYTES == 64 ? 8 : 4;  // of a tile, which is two vectors wide

// Pair (i, k) of the left matrix is at left[i * row + k * step], and row k of the right one at
// right[k * 2 * SHORTS]. `take(i, low, high)` gets row i of their product.
template <bool Vnni, class Take>
RIR_INLINE void quantised_tile(const int16_t* left, Index row, Index step, const int16_t* right,
                            Index pairs, Take take) {
    Ints sums[QUANTISED_ROWS][2] = {};
    _Pragma("GCC unroll 2") for (Index k = 0; k < pairs; ++k, left += step, right += 2 * SHORTS) {
        const Ints low = load_pairs(right), high = load_pairs(right + SHORTS);
        RIR_UNROLL for (int r = 0; r < QUANTISED_ROWS; ++r) {
            const Ints pair = splat_pair(left + r * row);
            sums[r][0] = add_pair_products<Vnni>(sums[r][0], low, pair);
            sums[r][1] = add_pair_products<Vnni>(sums[r][1], high, pair);
        }
    }
    RIR_UNROLL for (int r = 0; r < QUANTISED_ROWS; ++r)
        take(r, floats_of(sums[r][0]), floats_of(sums[r][1]));
}

// An orthogonal matrix as the right side of tiles, one after the other. `out` is square, of the
// quantised width, and zero.
static inline void pack_rotation(const float* rotation, Index width, int16_t* out) {
    const Index span = quantised_width(width);
    for (Index place = 0; place < span; place += 2) {
        const Index within = place % SHORTS;  // undoes the order of `packed`
        const Index k = place - within + within / 8 * 4 + within % 4 + (within & 4 ? FLOATS : 0);
        for (Index j = 0; k < width && j < width; j += FLOATS) {
            const Ints pairs = low_pairs(packed(FULL * load(rotation + k * width + j), Floats{}),
                                         packed(FULL * load(rotation + (k + 1) * width + j), Floats{}));
            store_pairs(out + j / SHORTS * SHORTS * span + place * SHORTS + j % SHORTS * 2, pairs);
        }
    }
}

constexpr Index QUANTISED_BATCH = 32;

// rows = rows times the rotation. `copy`, if given, becomes the result in units of `copy_unit`.
static inline void quantised_rotate(float* rows, Index count, Index size, const int16_t* rotation,
                                 int16_t* work, int16_t* copy, float copy_unit) {
    specialised(size, [=](auto vnni, auto width) {
        const Index span = quantised_width(width), stride = span + 32;  // to spread over the cache's sets
        const float copy_scale = 1 / copy_unit;
        for (Index first = 0; first < count; first += QUANTISED_BATCH) {
            const Index batch = std::min(QUANTISED_BATCH, count - first);
            float* batch_rows = rows + first * width;
            alignas(64) float units[QUANTISED_BATCH], scales[QUANTISED_BATCH];
            for (Index i = 0; i < QUANTISED_BATCH; i += GROUP) {
                Floats squares[GROUP];
                RIR_UNROLL for (Index g = 0; g < GROUP; ++g)
                    squares[g] = squares_of(batch_rows + std::min(i + g, batch - 1) * width, width);
                *(Quad*)(units + i) = quad_sums(squares);
            }
            for (Index i = 0; i < QUANTISED_BATCH; ++i) {
                const float unit = unit_for(std::sqrt(units[i]));
                scales[i] = 1 / unit, units[i] = unit * (1 / FULL);
            }
            for (Index i = 0; i < batch; ++i)
                pack_integers(batch_rows + i * width, scales[i], width, work + i * stride);
            const float* next = batch_rows + (count - first < 2 * QUANTISED_BATCH ? 0 : QUANTISED_BATCH * width);
            for (Index j = 0; j < width; j += SHORTS)
                for (Index i = 0; i < batch; i += QUANTISED_ROWS) {
                    RIR_UNROLL for (Index k = 0; k < QUANTISED_ROWS * SHORTS; k += 16)
                        __builtin_prefetch(next + k);
                    next += QUANTISED_ROWS * SHORTS;
                    quantised_tile<vnni>(
                        work + i * stride, stride, 2, rotation + j * span, span / 2,
                        [&](Index r, Floats low, Floats high) __attribute__((always_inline)) {
                            if (i + r >= batch) return;
                            float* to = batch_rows + (i + r) * width + j;
                            low *= units[i + r], high *= units[i + r];
                            store(to, low);
                            if (j + FLOATS < width) store(to + FLOATS, high);
                            if (copy)
                                store_pairs(copy + (first + i + r) * span + j,
                                            packed(copy_scale * low, copy_scale * high));
                        });
                }
        }
    });
}

constexpr Index GRAM_BATCH = 96, GRAM_PANEL = (GRAM_BATCH + 2) * SHORTS;

// Adds up to GRAM_BATCH rows to the upper triangle of `gram` and to `total`. The weights go on with
// zeros to a multiple of GROUP. Returns the greatest squared length of a row.
static inline float add_quantised_moments(const float* rows, Index count, Index size, bool more,
                                       const float* gram_weights, const float* total_weights,
                                       int16_t* work, float* gram, double* total) {
    float longest = 0;
    specialised(size, [&](auto vnni, auto width) {
        auto row = [=](Index r) { return rows + std::min(r, count - 1) * width; };
        Quad lengths{};
        for (Index r = 0; r < count; r += GROUP) {
            Floats squares[GROUP];
            RIR_UNROLL for (Index g = 0; g < GROUP; ++g) squares[g] = squares_of(row(r + g), width);
            const Quad row_squares = quad_sums(squares);
            lengths = row_squares > lengths ? row_squares : lengths;
        }
        longest = std::max({lengths[0], lengths[1], lengths[2], lengths[3]});
        alignas(64) float roots[GRAM_BATCH];
        for (Index r = 0; r < GRAM_BATCH; ++r) roots[r] = std::sqrt(gram_weights[r]);
        Floats columns{};  // the greatest squared length of a column
        for (Index k = 0; k < width; k += FLOATS) {
            Floats squares[GROUP] = {}, sums[GROUP] = {};
            for (Index r = 0; r < count; r += GROUP)
                RIR_UNROLL for (Index g = 0; g < GROUP; ++g) {
                    const Floats part = load(row(r + g) + k), weighted = roots[r + g] * part;
                    squares[g] = fused(weighted, weighted, squares[g]);
                    sums[g] = fused(splat(total_weights[r + g]), part, sums[g]);
                }
            const Floats square = (squares[0] + squares[1]) + (squares[2] + squares[3]);
            const Floats sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
            columns = square > columns ? square : columns;
            for (Index lane = 0; lane < FLOATS; ++lane) total[k + lane] += sum[lane];
        }
        float most = 0;
        for (Index lane = 0; lane < FLOATS; ++lane) most = std::max(most, columns[lane]);
        const float unit = unit_for(std::sqrt(most)), scale = 1 / unit;
        const Index pairs = (count + 1) / 2;
        for (Index r = 0; r < count; r += 2)
            for (Index k = 0; k < width; k += SHORTS) {
                Ints two[2];
                RIR_UNROLL for (Index g = 0; g < 2; ++g) {
                    const float *from = row(r + g) + k, factor = scale * roots[r + g];
                    two[g] = packed(factor * load(from), k + FLOATS < width ? factor * load(from + FLOATS) : Floats{});
                }
                int16_t* to = work + k / SHORTS * GRAM_PANEL + r * SHORTS;
                store_pairs(to, low_pairs(two[0], two[1]));
                store_pairs(to + SHORTS, high_pairs(two[0], two[1]));
            }
        const Index tiles = width * (width + SHORTS) / (2 * QUANTISED_ROWS * SHORTS);
        const Index ahead = more ? count * width / tiles : 0;
        const float* next = rows + count * width;
        for (Index j = 0; j < width; j += SHORTS)
            for (Index i = 0; i < std::min<Index>(j + SHORTS, width); i += QUANTISED_ROWS, next += ahead) {
                for (Index k = 0; k < ahead; k += 16) __builtin_prefetch(next + k, 0, 2);
                quantised_tile<vnni>(
                    work + i / SHORTS * GRAM_PANEL + i % SHORTS * 2, 2, 2 * SHORTS,
                    work + j / SHORTS * GRAM_PANEL, pairs,
                    [&](Index r, Floats low, Floats high) __attribute__((always_inline)) {
                        float* to = gram + (i + r) * width + j;
                        store(to, fused(splat(unit), unit * low, load(to)));
                        if (j + FLOATS < width)
                            store(to + FLOATS, fused(splat(unit), unit * high, load(to + FLOATS)));
                    });
            }
    });
    return longest;
}

// Weights that lie `stride` apart; all 1 if there are none.
struct Strided {
    const float* values;
    Index stride;
    float operator[](Index r) const { return values ? values[r * stride] : 1; }
};

// The moments of each `part_size` rows, and the greatest squared length among them.
static inline void quantised_moments(Board& board, const float* rows, Index count, Index width,
                                  Index part_size, Strided gram_weights, Strided total_weights,
                                  float* grams, double* totals, float* longest) {
    std::atomic<Index> next{0};
    board.share([&] {
        Scratch scratch;
        auto work = static_cast<int16_t*>(scratch.take((GRAM_BATCH + 2) * quantised_width(width), 2));
        for (Index part; (part = next++) * part_size < count;) {
            const Index end = std::min((part + 1) * part_size, count);
            float *gram = grams + part * width * width, most = 0;
            set_zero(gram, width * width);
            for (Index first = part * part_size; first < end; first += GRAM_BATCH) {
                const Index batch = std::min(GRAM_BATCH, end - first);
                float in_gram[GRAM_BATCH] = {}, in_total[GRAM_BATCH] = {};
                for (Index r = 0; r < batch; ++r)
                    in_gram[r] = gram_weights[first + r], in_total[r] = total_weights[first + r];
                most = std::max(most, add_quantised_moments(rows + first * width, batch, width,
                                                         first + 2 * batch <= end, in_gram, in_total,
                                                         work, gram, totals + part * width));
            }
            longest[part] = most;
        }
    });
}

// Rotates rows, if there is a `rotation`, and copies them, if there is a `copy`. With `exactly`, a
// rotation in the same layout as for `multiply_packed`, the rows are not rounded.
static inline void quantised_rotate_rows(Board& board, float* rows, Index count, Index width,
                               const int16_t* rotation, const float* exactly, int16_t* copy, float unit) {
    const Index span = quantised_width(width), chunk = 3 * QUANTISED_BATCH;
    Claims claims{count, chunk, board.helpers + 1};
    board.share([&] {
        Scratch scratch;
        void* work = scratch.take(QUANTISED_BATCH * (span + 32), sizeof(float));
        for (Index first, end; claims.take(first, end);) {
            if (rotation) {
                quantised_rotate(rows + first * width, end - first, width, rotation, (int16_t*)work,
                              copy ? copy + first * span : nullptr, unit);
                continue;
            }
            for (Index stop; first < end; first = stop) {
                stop = std::min(first + 8 * chunk, end);
                if (exactly) rotate_rows(rows + first * width, stop - first, width, exactly, (float*)work);
                for (Index r = first; r < stop; ++r) pack_integers(rows + r * width, 1 / unit, width, copy + r * span);
            }
        }
    });
}

}  // namespace
