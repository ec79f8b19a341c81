// The structs that a kernel's arguments are read into. arguments.py gives each field's shape, and
// an array that is None there is null here.
#pragma once
#include <cstdint>

namespace {

template <class T>
struct RowBlock {
    const int64_t* indptr{};
    const int32_t* indices{};
    const T* values{};
    int64_t count{}, longest{};  // the number of rows, and the most entries in one
};

template <class T>
struct Fixed {
    const T *factors{}, *weights{}, *spectrum{}, *total{};
    double weight{};
    int64_t factor_count{};
};

struct UserWeights {  // USER_WEIGHTS
    double positives, negatives, pair, negative_pair;
};

template <class T>
struct UserResults {
    T *statistics{}, *matrices{};
    double* losses{};
};

}  // namespace
