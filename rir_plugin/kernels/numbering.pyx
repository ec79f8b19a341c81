"""Numbers distinct texts. Arrow's table waits for memory at each row once ids outgrow the cache."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

cdef extern from * nogil:
    """
    #include <string_view>
    static inline size_t hash_text(const unsigned char* text, size_t length) {
        return std::hash<std::string_view>{}({reinterpret_cast<const char*>(text), length});
    }
    """
    uint64_t hash_text(const uint8_t* text, size_t length)
    void __builtin_prefetch(const void* address)

cdef enum:
    BATCH = 64
    PLACE_BITS = 40  # of a slot, below the top of its text's hash


def number_texts(
    const int64_t[::1] offsets, const uint8_t[::1] data, uint64_t[::1] slots, int32_t[::1] store,
    int64_t[::1] used, int32_t[::1] numbers,
):
    """Gives each text the number that it has, or the next one.

    Args:
        offsets: In, int64 [texts + 1]: where each starts in `data`.
        data: In, uint8 [any].
        slots: In and out, uint64 [a power of two, above the count of texts]: zeros at first.
        store: In and out, int32 [any]: each text's number, length and bytes, from place 1.
        used: In and out, int64 [2]: the count of texts, and the first free place in `store`.
        numbers: Out, int32 [texts].
    """
    cdef uint64_t hashes[BATCH]
    cdef uint64_t mask = slots.shape[0] - 1, places = (<uint64_t>1 << PLACE_BITS) - 1, at, slot
    cdef Py_ssize_t first = 0, count, k, length
    cdef const uint8_t* text
    cdef int32_t* entry
    with nogil:
        while first < numbers.shape[0]:
            count = min(<Py_ssize_t>BATCH, numbers.shape[0] - first)
            for k in range(count):
                length = offsets[first + k + 1] - offsets[first + k]
                hashes[k] = hash_text(&data[offsets[first + k]], length)
                __builtin_prefetch(&slots[hashes[k] & mask])
            for k in range(count):
                entry = &store[slots[hashes[k] & mask] & places]
                __builtin_prefetch(entry)
                __builtin_prefetch(entry + 6)
            for k in range(count):
                text, at = &data[offsets[first + k]], hashes[k] & mask
                length = offsets[first + k + 1] - offsets[first + k]
                while True:
                    slot = slots[at]
                    entry = &store[slot & places if slot else <uint64_t>used[1]]
                    if not slot:
                        slots[at] = hashes[k] & ~places | used[1]
                        entry[0], entry[1] = used[0], length
                        memcpy(entry + 2, text, length)
                        used[0] += 1
                        used[1] += 2 + (length + 3) // 4
                        break
                    if slot ^ hashes[k] <= places and entry[1] == length:
                        if not memcmp(entry + 2, text, length):
                            break
                    at = (at + 1) & mask
                numbers[first + k] = entry[0]
            first += count
