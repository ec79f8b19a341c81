// Shares one call's work with threads that wait for it outside Python. Waking a thread and passing
// the GIL around would take as long as some of an epoch's steps. The caller never waits for a helper
// to come, so there may be none.
#pragma once
#include <atomic>
#include <chrono>
#include <functional>
#include <new>
#include <thread>

#include "vector.h"

namespace {

class Board {
    using Task = std::function<void()>;
    using Clock = std::chrono::steady_clock;
    static constexpr std::chrono::microseconds PATIENCE{1000};
    std::atomic<const Task*> task{nullptr};
    std::atomic<uint64_t> news{0};
    std::atomic<int> serving{0}, working{0};

  public:
    int helpers = 0;

    // How many more threads the caller is to send to `serve`, or else to `excuse`.
    int vacancies() {
        ++news;
        int present = serving;
        while (present < helpers && !serving.compare_exchange_weak(present, helpers)) {}
        return std::max(helpers - present, 0);
    }

    void excuse() { --serving; }

    // Returns once there has been no work for a while.
    void serve() {
        uint64_t seen = 0;
        for (auto since = Clock::now();;) {
            if (const uint64_t latest = news; latest != seen) {
                seen = latest;
                if (++working <= helpers) help();
                --working;
                since = Clock::now();
            } else if (Clock::now() - since < PATIENCE) {
                std::this_thread::yield();
            } else {
                --serving;
                if (news == seen) return;
                ++serving;  // the caller may have counted on this thread
            }
        }
    }

    // Each thread runs `work`, which takes its memory first, and then claims parts while any are left.
    void share(const Task& work) {
        struct Closing {
            Board& board;
            ~Closing() {
                board.task = nullptr;
                while (board.working) std::this_thread::yield();
            }
        } closing{*this};
        task = &work, ++news;
        work();
    }

  private:
    void help() {
        try {
            if (const Task* posted = task) (*posted)();
        } catch (const std::bad_alloc&) {  // the others do its share
        }
    }
};

// Hands out the numbers below `total` in ranges that shrink, so that threads finish together.
struct Claims {
    Index total, least, threads;
    std::atomic<Index> next{0};

    bool take(Index& first, Index& end) {
        first = next;
        do {
            if (first >= total) return false;
            end = std::min(total, first + std::max<Index>((total - first) / (3 * threads * least), 1) * least);
        } while (!next.compare_exchange_weak(first, end));
        return true;
    }
};

}  // namespace
