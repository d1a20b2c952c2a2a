#pragma once

#include <array>
#include <cstdint>

namespace numtrace {

// One for each run. Side 0 is the baseline, A.
template <class T>
using Both = std::array<T, 2>;

// A place in one of a stage's vectors; kNone for no place.
using Index = uint32_t;

}  // namespace numtrace
