# What the hybrid's kernel needs of the items' descriptions. docs/method.md defines the signals.

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t

from .arguments cimport start_of

cdef struct Words:  # as CSR
    const int64_t* indptr
    const int32_t* indices
    const float* values

cdef struct Descriptions:
    Words by_item
    Words by_word
    const float* mapped
    Py_ssize_t items, words

cdef struct WordProfile:  # of one user
    float* weights  # for each word; of length 1 together
    int32_t* used
    Py_ssize_t size


cdef inline Words read_words(block) except *:
    return Words(<const int64_t*>start_of(block.indptr), <const int32_t*>start_of(block.indices),
                 <const float*>start_of(block.values))


cdef inline void gather_words(
    WordProfile* profile, const Descriptions* described, const int32_t* history, Py_ssize_t count
) noexcept nogil:
    """The roots of the history's sums, so that no one word rules a long history."""
    cdef const Words* words = &described.by_item
    cdef Py_ssize_t k, place, e, size = 0
    cdef double total = 0
    for k in range(profile.size):
        profile.weights[profile.used[k]] = 0
    for place in range(count):
        if history[place] >= described.items:
            continue
        for e in range(words.indptr[history[place]], words.indptr[history[place] + 1]):
            profile.used[size] = words.indices[e]
            size += profile.weights[words.indices[e]] == 0  # values are above 0
            profile.weights[words.indices[e]] += words.values[e]
            total += words.values[e]
    for k in range(size):
        profile.weights[profile.used[k]] = sqrt(profile.weights[profile.used[k]] / total)
    profile.size = size


cdef inline float shared_words(
    const WordProfile* profile, const Words* words, int32_t item
) noexcept nogil:
    cdef float total = 0
    cdef Py_ssize_t e
    for e in range(words.indptr[item], words.indptr[item + 1]):
        total += profile.weights[words.indices[e]] * words.values[e]
    return total


cdef inline void add_shared_words(
    const WordProfile* profile, const Words* by_word, float* totals
) noexcept nogil:
    """As `shared_words`, for every item."""
    cdef Py_ssize_t k, e
    cdef float weight
    for k in range(profile.size):
        weight = profile.weights[profile.used[k]]
        for e in range(by_word.indptr[profile.used[k]], by_word.indptr[profile.used[k] + 1]):
            totals[by_word.indices[e]] += weight * by_word.values[e]
