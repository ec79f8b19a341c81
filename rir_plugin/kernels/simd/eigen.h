// The basis of a quantised half-step. At 64 factors a call of LAPACK, with the Python around it, would
// take four times as long, while every other thread waits.
#pragma once
#include <numeric>

#include "buffer.h"
#include "pool.h"
#include "integers.h"

namespace {

RIR_INLINE void row_dots(const float* rows, Index stride, const float* x, Index size, float* out) {
    const float* group[GROUP] = {rows, rows + stride, rows + 2 * stride, rows + 3 * stride};
    group_dots(group, x, size, out);
}

// Householder's reduction of a symmetric matrix, from the last row up. Row i is left holding its
// reflector u, for I - uu', and `beside[i]` couples i - 1 and i.
static inline void tridiagonalise(float* matrix, Index size, Index stride, float* diagonal,
                                  float* beside, float* image) {
    for (Index i = size - 1; i >= 0; --i) {
        float* u = matrix + i * stride;
        const Index span = padded(i);
        diagonal[i] = u[i], beside[i] = 0;
        std::fill(u + i, u + stride, 0.f);
        const float squares = dot(u, u, span);
        if (!(squares > 1e-16f)) {  // next to a largest entry of 1
            set_zero(u, span);
            continue;
        }
        beside[i] = -std::copysign(std::sqrt(squares), u[i - 1]);
        const float half = squares - beside[i] * u[i - 1];
        u[i - 1] -= beside[i];
        set_scaled(1 / std::sqrt(half), u, span, u);
        for (Index r = 0; r < i; r += GROUP) row_dots(matrix + r * stride, stride, u, span, image + r);
        std::fill(image + i, image + span, 0.f);
        add_scaled(-dot(image, u, span) / 2, u, image, span, image);
        for (Index r = 0; r < i; ++r) {
            float* row = matrix + r * stride;
            const Floats of_row = splat(-u[r]), other = splat(-image[r]);
            RIR_EACH_VECTOR_OF(float, k, span)
                store(row + k, fused(of_row, load(image + k), fused(other, load(u + k), load(row + k))));
        }
    }
}

// A group of rows, from `first`, of the basis in which the matrix is tridiagonal. They start at zero.
static inline void multiply_reflectors(const float* reflectors, Index size, Index stride, Index first,
                                       float* rows) {
    for (Index r = first; r < std::min(first + GROUP, size); ++r) rows[(r - first) * stride + r] = 1;
    for (Index i = first + 1; i < size; ++i) {
        const float* u = reflectors + i * stride;
        float shares[GROUP];
        row_dots(rows, stride, u, padded(i), shares);
        for (Index g = 0; g < GROUP; ++g) add_scaled(-shares[g], u, rows + g * stride, padded(i), rows + g * stride);
    }
}

// Plane rotations. A run of them takes rows `first` and `first + 1`, then the next two, up to `last`.
struct Givens {
    struct Run {
        Index first, last;
    };
    struct Angle {
        float cosine, sine;
    };
    std::vector<Run> runs;
    std::vector<Angle> angles;

    template <int Vectors>
    void apply(float* columns, Index stride) const {
        const Angle* angle = angles.data();
        for (const auto [first, last] : runs) {
            float* row = columns + first * stride;
            Floats upper[Vectors];
            RIR_UNROLL for (int v = 0; v < Vectors; ++v) upper[v] = load(row + v * FLOATS);
            for (Index i = first; i < last; ++i, ++angle, row += stride) {
                const Floats cosine = splat(angle->cosine), sine = splat(angle->sine);
                RIR_UNROLL for (int v = 0; v < Vectors; ++v) {
                    const Floats lower = load(row + stride + v * FLOATS);
                    store(row + v * FLOATS, fused(cosine, upper[v], sine * lower));
                    upper[v] = fused(-sine, upper[v], cosine * lower);
                }
            }
            RIR_UNROLL for (int v = 0; v < Vectors; ++v) store(row + v * FLOATS, upper[v]);
        }
    }
};

// QR steps with Wilkinson's shift, until what lies beside the diagonal is lost in a quantised rotation step.
static inline Givens diagonalise(float* diagonal, float* beside, Index size) {
    Givens rotations;
    rotations.angles.reserve(size * size);
    auto is_small = [=](Index i) {
        return !(std::abs(beside[i]) > 1e-6f * (std::abs(diagonal[i - 1]) + std::abs(diagonal[i])) + 1e-8f);
    };
    for (Index last = size - 1, steps = 0; last > 0 && steps < 30 * size; ++steps) {
        if (is_small(last)) {
            --last;
            continue;
        }
        Index first = last - 1;
        while (first > 0 && !is_small(first)) --first;
        const float gap = (diagonal[last - 1] - diagonal[last]) / 2, square = beside[last] * beside[last];
        const float shift = diagonal[last] - square / (gap + std::copysign(std::sqrt(gap * gap + square), gap));
        // In float64, where a bulge that has all but died out still has a square.
        double lead = diagonal[first] - shift, bulge = beside[first + 1];
        double upper = diagonal[first], between = bulge;
        for (Index i = first; i < last; ++i) {
            const double squares = lead * lead + bulge * bulge + 1e-300, length = std::sqrt(squares);
            const double inverse = length * (1 / squares), c = lead * inverse, s = bulge * inverse;
            if (i > first) beside[i] = length;
            const double lower = diagonal[i + 1], mixed = s * (lower - upper) + 2 * c * between;
            diagonal[i] = upper + s * mixed, upper = lower - s * mixed;
            lead = c * mixed - between;
            const double next = i + 1 < last ? beside[i + 2] : 0;
            bulge = s * next, between = c * next;
            rotations.angles.push_back({float(c), float(s)});
        }
        diagonal[last] = upper, beside[last] = lead;
        rotations.runs.push_back({first, last});
    }
    return rotations;
}

// From the upper triangles of `parts` Gram matrices, and their totals. With `in_integers`, the spectrum
// and total are those that rows have after a quantised rotation step, whose rotation is not quite one.
// The results start at zero. Returns false if the matrices are not finite.
static inline bool quantised_basis(Board& board, const float* grams, const double* totals, Index parts, Index size,
                                bool in_integers, float* rotation, float* spectrum, float* total) {
    const Index width = padded(size), stride = width | PANEL;  // odd in cache lines
    Scratch scratch;
    float* matrix = static_cast<float*>(scratch.take((2 * width + 3) * stride, sizeof(float)));
    float *vectors = matrix + width * stride, *diagonal = vectors + width * stride;
    float *beside = diagonal + stride, *work = beside + stride, largest = 1e-30f, trace = 0;
    for (Index part = 0; part < parts; ++part)
        for (Index i = 0; i < size; ++i) {
            const Index from = i / PANEL * PANEL;
            float* row = matrix + i * stride + from;
            add_scaled(1, grams + (part * width + i) * width + from, row, width - from, row);
        }
    for (Index i = 0; i < size; ++i)
        largest = std::max(largest, matrix[i * stride + i]), trace += matrix[i * stride + i];
    if (!std::isfinite(trace)) return false;
    for (Index i = 0; i < size; ++i)
        for (Index j = i; j < size; ++j) {
            const float value = matrix[i * stride + j] * (1 / largest);
            // Unused directions decay to subnormal numbers, which are slow on Intel processors.
            matrix[i * stride + j] = matrix[j * stride + i] = std::abs(value) < 1e-12f ? 0 : value;
        }
    tridiagonalise(matrix, size, stride, diagonal, beside, work);
    Givens rotations;
    std::atomic<Index> next_rows{0}, next_columns{0};
    const auto caller = std::this_thread::get_id();
    board.share([&] {
        if (std::this_thread::get_id() == caller) rotations = diagonalise(diagonal, beside, size);
        for (Index r; (r = next_rows.fetch_add(GROUP)) < size;)
            multiply_reflectors(matrix, size, stride, r, vectors + r * stride);
    });
    board.share([&] {
        for (Index k; (k = next_columns.fetch_add(2 * PANEL)) < width;) {
            if (k + PANEL < width) rotations.apply<2 * PANEL / FLOATS>(vectors + k, stride);
            else rotations.apply<PANEL / FLOATS>(vectors + k, stride);
        }
    });

    std::vector<Index> order(size);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [=](Index a, Index b) { return diagonal[a] > diagonal[b]; });
    for (Index k = 0; k < width; ++k) {
        double sum = 0;
        for (Index part = 0; part < parts; ++part) sum += totals[part * width + k];
        work[k] = sum;
    }
    for (Index j = 0; j < size; ++j) {
        float* vector = vectors + order[j] * stride;
        if (in_integers) RIR_EACH_VECTOR_OF(float, k, width)
            store(vector + k, floats_of(rounded(FULL * load(vector + k))) / FULL);
        for (Index k = 0; k < size; ++k) rotation[k * width + j] = vector[k];
        spectrum[j] = std::max(diagonal[order[j]], 0.f) * largest * dot(vector, vector, width);
        total[j] = dot(vector, work, width);
    }
    return true;
}

}  // namespace
