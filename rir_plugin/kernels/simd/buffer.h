// Zeroed, cache-aligned scratch that frees itself. A failed allocation becomes a MemoryError.
#pragma once
#include <sys/mman.h>

#include <cstdlib>
#include <new>
#include <vector>

#include "vector.h"

namespace {

class Scratch {
    std::vector<void*> held;

  public:
    Scratch() = default;
    Scratch(const Scratch&) = delete;
    ~Scratch() {
        for (void* block : held) std::free(block);
    }

    void* take(Index count, Index size) {
        held.push_back(nullptr);
        held.back() = std::calloc(count * size + 64, 1);
        if (!held.back()) throw std::bad_alloc();
        return reinterpret_cast<void*>((reinterpret_cast<uintptr_t>(held.back()) + 63) & ~63ull);
    }

    // For a table that is read all over, where finding each small page would take most of the time.
    void* take_table(Index count, Index size) {
#if defined(MADV_HUGEPAGE)
        constexpr Index page = 2 << 20;
        if (const Index bytes = (count * size + page - 1) & -page; 2 * count * size >= page) {
            void* table = reinterpret_cast<void*>((reinterpret_cast<uintptr_t>(take(bytes + page, 1)) + page - 1) & -page);
            madvise(table, bytes, MADV_HUGEPAGE);
            return table;
        }
#endif
        return take(count, size);
    }
};

}  // namespace
