#pragma once

#include <cstdint>
#include <vector>

#include "analyzer/align/alignment.h"

namespace numtrace {

// What became of a tensor in the comparison.
enum class Standing : uint8_t {
  unchecked,
  vouched,  // Not compared itself, but something made from it was.
  checked,
};
using Standings = Both<std::vector<Standing>>;

// The work that lies between a pair and the compared tensors before it.
struct Region {
  Both<std::vector<Index>> outputs;  // Nearest to the pair first.

  [[nodiscard]] bool empty() const { return outputs[0].empty() && outputs[1].empty(); }
};

// `lead` is the side whose operators are finer, and so say more exactly where the region ends.
Region find_region(const Graphs& graphs, const Standings& standings, const Pair& pair, size_t lead);

// Marks the unchecked tensors that a checked one was made from.
void vouch_for_sources(const Graph& graph, const std::vector<bool>& resized, Index checked,
                       std::vector<Standing>& standing);

}  // namespace numtrace
