// Conjugate gradients on a block of rows, reading the fixed side at 16 bits. A short row is a chain
// of waits, so a few rows go through each stage together. No row's result depends on the others.
#pragma once
#include "buffer.h"
#include "quantised_gather.h"
#include "pool.h"

namespace {

struct Sweep {
    float* factors;  // of the block's rows
    const int64_t* indptr;
    const int32_t* ids;
    const float* confidences;  // or null
    Index rows, longest, width;
    // The fixed side, in the basis where its Gram matrix is diagonal.
    const float *fixed, *spectrum, *total;
    const int16_t* copy;
    float unit, weight;
    Index columns;
    int steps;
    float tolerance;  // with one, the first residual is taken from the floats
    bool from_zero;  // whatever the rows hold
};

// A row under way. Its lists go on with zeros to a whole vector, but for its scores.
struct Descent {
    Index number, first, count;
    const int32_t* ids;
    float *x, *residual, *direction, *product;
    float *scores, *units;
    float *lists[4], *pairs;  // for the side, which says how much it needs
    int16_t *integers, *amounts;
    float unit;  // of `integers`
    float gram_weight, scale, regularization;  // the preconditioner has `scale` for `gram_weight`
    float total_amount, error, progress, enough, length;
    bool moving;
};

#define RIR_EACH_PART(k) _Pragma("GCC unroll 8") for (Index k = 0, end = width; k < end; k += FLOATS)

// A side poses the rows' problems (simd/sides.h).
template <class Side, class Width, bool Vnni>
class Sweeper {
    static constexpr Index MOST_ROWS = 8;
    // In numbers of the fixed side: what the first cache holds, what the second one surely does, what
    // it surely does not, and how far ahead to fetch.
    static constexpr Index ROOM = 12'288, KEPT = 200'000, FAR = 1'000'000, LEAD = 24'576;
    enum Pass { FIRST, SECOND, THIRD, LATER };
    struct Row : Descent {
        typename Side::Terms terms;
    };
    const Sweep job;
    const Side side;
    const Width width;
    QuantisedRows<Width, Vnni> fixed;
    const Index room, lead, entries, last_entry;
    const bool is_far;
    Scratch scratch;
    Row rows[MOST_ROWS];
    Index count = 0;
    float *scores, *lists, *pairs, *units;
    int16_t* amounts;
    const float** vectors = nullptr;
    int32_t* last_ids;

  public:
    Sweeper(const Sweep& job, const Side& side, Width width)
        : job(job), side(side), width(width), fixed{job.copy, width}, room(ROOM / width), lead(std::max<Index>(LEAD / width, 64)),
          entries(padded(std::max(job.longest, room)) + (MOST_ROWS + 2) * PANEL), last_entry(job.indptr[job.rows]), is_far(job.columns * width > FAR) {
        const Index span = quantised_width(width);
        float* next = take<float>(MOST_ROWS * 4 * span + (2 + Side::LISTS) * entries + entries / FLOATS);
        for (Row& row : rows) {
            row.residual = next, row.direction = next + span, row.product = next + 2 * span;
            row.integers = (int16_t*)(next + 3 * span);
            next += 4 * span;
        }
        scores = next, amounts = (int16_t*)(next + entries), lists = next + 2 * entries;
        units = lists + Side::LISTS * entries, pairs = take<float>(side.pairs_an_entry() * entries);
        last_ids = take<int32_t>(entries);
        if (job.tolerance) vectors = take<const float*>(entries + AHEAD);
    }

    void run(Index next, Index end) {
        while (next < end) {
            next = gather_rows(next, end);
            if (job.tolerance) start_exactly();
            else start();
            for (int step = 0; step < job.steps && aim(step); ++step) {
                each([&](Row& row) { score(row, step ? LATER : THIRD); });
                each([&](Row& row) { move(row); });
                if (step + 1 == job.steps) break;
                each([&](Row& row) { weigh(row, false); });
                each([&](Row& row) { add(row, LATER, row.direction, row.product); });
                each([&](Row& row) { add_scaled(row.length, row.product, row.residual, width, row.residual); });
            }
            for (Index r = 0; r < count; ++r) rows[r].moving = true;
            if constexpr (Side::SCORES_AT_THE_END) {
                each([&](Row& row) { round(row, row.x); });
                each([&](Row& row) { score(row, LATER); });
            }
            each([&](Row& row) { side.finish(row, row.terms, width); });
        }
    }

  private:
    template <class T>
    T* take(Index size) {
        return static_cast<T*>(scratch.take(size, sizeof(T)));
    }

    template <class Stage>
    __attribute__((always_inline)) void each(Stage stage) {
        for (Index r = 0; r < count; ++r)
            if (rows[r].moving) stage(rows[r]);
    }

    // Returns the first row that it leaves for later.
    Index gather_rows(Index next, Index end) {
        Index used = 0;
        const Index first = job.indptr[next];
        for (count = 0; next < end && count < MOST_ROWS; ++next) {
            Row& row = rows[count];
            row.number = next, row.first = job.indptr[next], row.count = job.indptr[next + 1] - row.first;
            if (count && row.first + row.count - first > room) break;
            row.x = job.factors + next * width, row.ids = job.ids + row.first;
            if (next + 2 * MOST_ROWS < job.rows) prefetch_vector(row.x + 2 * MOST_ROWS * width, width);
            row.scores = scores + used, row.pairs = pairs + used * side.pairs_an_entry();
            for (Index list = 0; list < Side::LISTS; ++list) row.lists[list] = lists + list * entries + used;
            row.amounts = amounts + 2 * used, row.units = units + used / FLOATS;
            if (row.first + row.count + GROUP > last_entry)  // what follows may not be read
                std::copy_n(row.ids, row.count, last_ids + used), row.ids = last_ids + used;
            if (!side.begin(row, row.terms)) {
                set_zero(row.x, width);
                continue;
            }
            row.moving = true, row.enough = 1e-30;
            used += padded(row.count), ++count;
        }
        return next;
    }

    // Calls `work` with what it is to do for each group. Where the fixed side is far, a short row's
    // passes share the fetching of later rows, so that memory is never idle. A long one needs its own.
    template <class Work>
    __attribute__((always_inline)) void fetching(const Row& row, Pass pass, Index way, Work work) const {
        Index offset = lead, size = 0;
        if (!is_far) {
        } else if (row.count <= lead) {
            size = pass == LATER || job.tolerance ? 0 : pass > FIRST ? 1 : job.from_zero ? 3 : 2;
            offset += pass == FIRST ? 0 : pass + 1;
        } else if (pass == FIRST || row.count * width > KEPT) {
            size = GROUP, offset = pass == FIRST && way > 0 ? offset : way * 2 * AMOUNTS;
        }
        const Index first = row.first + offset;
        if (!size || first < 0 || first + row.count + GROUP > last_entry) return work([](Index) {});
        work([ids = job.ids + first, size, fixed = fixed, near = side.fetcher()](Index e) {
            for (Index g = 0; g < size; ++g) fixed.fetch(ids[e + g]), near(ids[e + g]);
        });
    }

    __attribute__((always_inline)) void round(Row& row, const float* vector) {
        row.unit = unit_for(std::sqrt(sum_lanes<float>(squares_of(vector, width))));
        pack_integers(vector, 1 / row.unit, width, row.integers);
    }

    __attribute__((always_inline)) void score(Row& row, Pass pass) {
        fetching(row, pass, 1, [&](auto meanwhile) __attribute__((always_inline)) {
            QuantisedRows(fixed).dots(row.ids, row.count, row.integers, row.unit * job.unit, row.scores, meanwhile);
        });
    }

    // Turns the scores of x or of the direction into what each entry adds to b - Ax, or to -Ad.
    __attribute__((always_inline)) void weigh(Row& row, bool of_x) {
        row.total_amount = side.weigh(row, row.terms, of_x);
        round_amounts(row.scores, row.count, job.unit, row.amounts, row.units);
    }

    __attribute__((always_inline)) Floats diagonal(const Row& row, Index k) const {
        return fused(splat(row.gram_weight), load(job.spectrum + k), splat(row.regularization));
    }

    __attribute__((always_inline)) void set_dense_part(const Row& row, const float* vector, float* out) {
        RIR_EACH_PART(k)
            store(out + k, row.total_amount * load(job.total + k) - diagonal(row, k) * load(vector + k));
    }

    __attribute__((always_inline)) void add(Row& row, Pass pass, const float* vector, float* out) {
        set_dense_part(row, vector, out);
        fetching(row, pass, -1, [&](auto meanwhile) __attribute__((always_inline)) {
            QuantisedRows(fixed).add(row.ids, row.count, row.amounts, row.units, out, meanwhile);
        });
    }

    void start() {
        if (job.from_zero) {
            each([&](Row& row) { set_zero(row.x, width), set_zero(row.scores, row.count); });
        } else {
            each([&](Row& row) { round(row, row.x); });
            each([&](Row& row) { score(row, FIRST); });
        }
        each([&](Row& row) { side.list(row, row.terms); });
        each([&](Row& row) {
            side.pose(row, row.terms, width);
            weigh(row, true);
        });
        each([&](Row& row) {
            add(row, job.from_zero ? FIRST : SECOND, row.x, row.residual);
            side.note_residual(row, row.terms, width);
        });
    }

    void start_exactly() {
        each([&](Row& row) {
            for (Index e = 0; e < row.count + GROUP - 1; ++e)
                vectors[e] = e < row.count ? job.fixed + row.ids[e] * Index(width) : job.total;
            if (is_far && row.first + row.count + AHEAD <= last_entry)
                for (Index e = AHEAD; e < row.count + AHEAD; ++e) {
                    const int32_t id = job.ids[row.first + e];
                    RIR_EACH_PART(k) __builtin_prefetch(job.fixed + id * Index(width) + k, 0, 2);
                    fixed.fetch(id);
                }
            gather_dots(vectors, row.count, row.x, width, row.scores);
            side.list(row, row.terms);
            side.pose(row, row.terms, width);
            row.total_amount = side.weigh(row, row.terms, true);
            set_dense_part(row, row.x, row.residual);
            gather_add(vectors, row.count, row.scores, width, row.residual);
            side.note_residual(row, row.terms, width);
        });
    }

    // Sets the directions. Returns whether any row has yet to move.
    bool aim(int step) {
        bool any = false;
        each([&](Row& row) {
            Floats errors{}, sizes{};
            float* scaled = step ? row.product : row.direction;
            RIR_EACH_PART(k) {
                const Floats preconditioned = load(row.residual + k) /
                    fused(splat(row.scale), load(job.spectrum + k), splat(row.regularization));
                errors = fused(preconditioned, load(row.residual + k), errors);
                store(scaled + k, preconditioned);
            }
            const float error = sum_lanes<float>(errors);
            if (step == 1) {  // one step has about settled the size
                RIR_EACH_PART(k) sizes = fused(diagonal(row, k) * load(row.x + k), load(row.x + k), sizes);
                row.enough = std::max(row.enough, job.tolerance * job.tolerance * sum_lanes<float>(sizes));
            }
            if (step) add_scaled(error / row.error, row.direction, scaled, width, row.direction);
            row.progress = step ? error / row.error : 1, row.error = error;
            any |= row.moving = error > row.enough;
        });
        each([&](Row& row) { round(row, row.direction); });
        return any;
    }

    __attribute__((always_inline)) void move(Row& row) {
        Floats squares{};
        RIR_EACH_PART(k)
            squares = fused(diagonal(row, k) * load(row.direction + k), load(row.direction + k), squares);
        const float curvature = side.curvature(row, row.terms, width, squares);
        row.moving = curvature > 1e-6f * row.error;  // or only rounding is left
        if (!row.moving) return;
        row.length = row.error / curvature;
        row.moving = row.error * row.progress > row.enough;  // about the error that is then left
        RIR_EACH_PART(k) store(row.x + k, fused(splat(row.length), load(row.direction + k), load(row.x + k)));
        side.note_move(row, row.terms);
    }
};

template <class Side>
void sweep(Board& board, const Side& side) {
    constexpr Index row_cost = 16;  // in entries
    const Sweep& job = side.job;
    auto work_before = [&](Index r) { return job.indptr[r] - job.indptr[0] + row_cost * r; };
    auto row_at = [&](Index work) {
        auto is_before = [&](const int64_t& first) { return work_before(&first - job.indptr) < work; };
        return std::partition_point(job.indptr, job.indptr + job.rows, is_before) - job.indptr;
    };
    Claims claims{work_before(job.rows), 2048, board.helpers + 1};
    board.share([&] {
        specialised(job.width, [&](auto vnni, auto width) {
            Sweeper<Side, decltype(width), vnni> sweeper(job, side, width);
            for (Index first, end; claims.take(first, end);) sweeper.run(row_at(first), row_at(end));
        });
    });
}

}  // namespace
