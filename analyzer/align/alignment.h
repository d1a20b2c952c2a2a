#pragma once

#include <vector>

#include "analyzer/align/match_nodes.h"
#include "analyzer/distance.h"
#include "analyzer/load/graph.h"

namespace numtrace {

// Two read tensors, one of each run, that should hold the same numbers.
struct Pair {
  Both<Index> tensor{};
  Distance distance;
  // Structure says so. Otherwise they only look alike, and a mismatch just means a wrong pair.
  bool firm = false;
  // In lockstep: B went on with A's tensor, so that this error went no further,
  bool reset = false;
  double leniency = 1;  // and less than the usual allowance may do.
};

struct Alignment : NodeMatches {
  std::vector<Pair> pairs;
  // A recomputed tensor has a pair whose other member belongs to an earlier pair.
  Both<std::vector<Index>> pair_of;

  [[nodiscard]] const Pair* pair(size_t side, Index tensor) const {
    return pair_of[side][tensor] == kNone ? nullptr : &pairs[pair_of[side][tensor]];
  }
};

Alignment align(const Graphs& graphs);

}  // namespace numtrace
