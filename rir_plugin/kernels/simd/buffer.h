// Zeroed, cache-aligned scratch that frees itself. A failed allocation becomes a MemoryError.
#pragma once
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
};

}  // namespace
