#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace numtrace {

// Positions of a long common subsequence, in order, found in near-linear time: keys that occur
// equally often on both sides are anchors, and the stretches between anchors are aligned in turn.
std::vector<std::pair<uint32_t, uint32_t>> align_sequences(std::span<const uint64_t> a,
                                                           std::span<const uint64_t> b);

}  // namespace numtrace
