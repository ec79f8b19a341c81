"""Random draws. A row's depends on its seed alone, never on threads or blocks of rows."""

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t

from .primitives cimport PAIR_BLOCK, Scratch, real

BLOCK = PAIR_BLOCK


cdef inline uint64_t advance(uint64_t* state) noexcept nogil:
    """SplitMix64."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t bits = state[0]
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline Py_ssize_t below(uint64_t* state, uint64_t limit) noexcept nogil:
    cdef uint64_t bits = advance(state)
    return ((bits >> 32) * limit + ((bits & 0xFFFFFFFFULL) * limit >> 32)) >> 32


cdef inline int32_t nth_missing(
    const int32_t* items, Py_ssize_t count, Py_ssize_t rank
) noexcept nogil:
    """The id of that rank among those not in `items`: a search, so no draw is ever rejected."""
    cdef Py_ssize_t low = 0, half
    while count > 1:
        half = count // 2
        low += half * (items[low + half] - (low + half) <= rank)
        count -= half
    return rank + low + (items[low] - low <= rank)


cdef inline void draw_by_rejection(
    const int32_t* items, Py_ssize_t count, Py_ssize_t item_count, uint8_t* marks, uint64_t state,
    int32_t* drawn, Py_ssize_t wanted,
) noexcept nogil:
    """Far quicker than `nth_missing` for a long row. `marks` has and keeps a 0 for each item."""
    cdef Py_ssize_t e, kept = 0
    for e in range(count):
        marks[items[e]] = 1
    while kept < wanted:
        drawn[kept] = below(&state, item_count)
        kept += 1 - marks[drawn[kept]]
    for e in range(count):
        marks[items[e]] = 0


def fill_uniform(
    real[:, ::1] rows, const uint64_t[::1] seeds, Py_ssize_t factor_count, double spread
):
    """Fills rows with uniform numbers.

    Args:
        rows: Out, real [rows, width].
        seeds: In, uint64 [rows].
        factor_count: In: the columns to fill. The others become 0.
        spread: In: the length of the interval, around 0.
    """
    cdef Py_ssize_t r, k, part
    cdef uint64_t state, bits
    cdef real step = spread / 65536
    cdef real* row
    with nogil:
        for r in range(rows.shape[0]):
            state, row = seeds[r], &rows[r, 0]
            for k in range(0, factor_count, 4):  # rows are padded to a multiple of four
                bits = advance(&state)
                for part in range(4):
                    row[k + part] = <int16_t>(bits >> 16 * part) * step
            for k in range(factor_count, rows.shape[1]):
                row[k] = 0


def seed_from_rows(const int64_t[::1] indptr, const int32_t[::1] indices, uint64_t[::1] seeds):
    """Hashes each row's entries.

    Args:
        indptr: In, int64 [rows + 1].
        indices: In, int32 [entries].
        seeds: Out, uint64 [rows].
    """
    cdef Py_ssize_t r, e
    cdef uint64_t state
    with nogil:
        for r in range(seeds.shape[0]):
            state = 0
            for e in range(indptr[r], indptr[r + 1]):
                state ^= <uint64_t>indices[e]
                state = advance(&state)
            seeds[r] = state


def draw(
    real[::1] importances, int32_t[::1] sample, const int64_t[::1] sample_indptr, histories,
    negative_weights, Py_ssize_t item_count, const uint64_t[::1] seeds,
    Py_ssize_t pair_block=PAIR_BLOCK,
):
    """Draws negatives uniformly and with replacement. Positives that fill several blocks are
    shuffled.

    Args:
        importances: Out, real [sampled]: a positive's confidence, or a negative's weight.
        sample: Out, int32 [sampled]: for each user its positives, then its negatives.
        sample_indptr: In, int64 [rows + 1]. An empty row skips the user.
        histories: In, RowBlock of the users' items, with confidences for values.
        negative_weights: In, real [items]; None for ones.
        item_count: In.
        seeds: In, uint64 [rows].
        pair_block: In: the most positives in one block. With BLOCK, the draws are those that
            models with such blocks were saved with.
    """
    cdef const int64_t[::1] indptr = histories.indptr
    cdef const int32_t[::1] indices = histories.indices
    cdef const real[::1] confidences = histories.values
    cdef const real[::1] weights = negative_weights
    cdef Py_ssize_t u, e, to, count, first
    cdef uint64_t state
    cdef const int32_t* liked
    cdef Scratch scratch
    cdef uint8_t* marks = NULL
    with nogil:
        for u in range(seeds.shape[0]):
            first, count = sample_indptr[u], indptr[u + 1] - indptr[u]
            if sample_indptr[u + 1] == first:
                continue
            state, liked = seeds[u], &indices[indptr[u]]
            for e in range(count):
                to = first + (below(&state, e + 1) if count > pair_block else e)
                sample[first + e] = sample[to]
                sample[to] = liked[e]
                if confidences is not None:
                    importances[first + e] = importances[to]
                    importances[to] = confidences[indptr[u] + e]
            for e in range(first, first + count if confidences is None else first):
                importances[e] = 1
            first += count
            if pair_block < PAIR_BLOCK and pair_block < count < item_count // 2:
                if not marks:
                    marks = <uint8_t*>scratch.take(item_count, 1)
                draw_by_rejection(liked, count, item_count, marks, state, &sample[first],
                                  sample_indptr[u + 1] - first)
            else:
                for e in range(first, sample_indptr[u + 1]):
                    sample[e] = nth_missing(liked, count, below(&state, item_count - count))
            for e in range(first, sample_indptr[u + 1]):
                importances[e] = 1 if weights is None else weights[sample[e]]
