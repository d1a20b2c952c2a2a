#pragma once

#include <vector>

#include "analyzer/align/node_matches.h"

namespace numtrace {

// Why two tensors were paired.
enum class PairRule : uint8_t {
  // Structure says that these belong together, however far apart they are.
  operand,       // They have the same place in matched operators.
  other_length,  // The same data enters with as many rows, of another length.
  final_update,  // The last writes to a parameter in a step.
  end_result,    // Nothing reads them, and they are made in the same place.
  origin,        // A generated kernel says whose result it is.
  // These only look alike, so a mismatch means no more than a wrong pair.
  close,
  repeat,  // One run computes or reads once more what the other has already.
};

// Two tensors, one of each run, that should hold the same numbers.
struct Pair {
  Both<Index> tensors;
  Distance distance;
  PairRule rule = PairRule::operand;

  [[nodiscard]] Index tensor(size_t side) const { return tensors[side]; }
  [[nodiscard]] bool is_firm() const { return rule < PairRule::close; }
};

struct Alignment : NodeMatches {
  std::vector<Pair> pairs;
  // A repeated tensor has a pair whose other member belongs to an earlier pair.
  Both<std::vector<Index>> pair_of;

  [[nodiscard]] const Pair* pair(size_t side, Index tensor) const {
    return pair_of[side][tensor] == kNone ? nullptr : &pairs[pair_of[side][tensor]];
  }
};

Alignment align(const Graphs& graphs);

}  // namespace numtrace
