#pragma once

#include <vector>

#include "analyzer/graph/graph.h"

namespace numtrace {

// One side of a pair: a tensor, or a multiple of the sum of several tensors of one size.
struct Term {
  Index tensor = kNone;  // The last to be made, at which the pair is checked.
  float scale = 1;
  std::vector<Index> addends;

  [[nodiscard]] bool is_plain() const { return scale == 1 && addends.empty(); }
};

// All tensors must have been read. A term that is not plain has a sketch but no bits or extremes,
// so it is never identical to anything.
Distance measure(const Graphs& graphs, const Both<Term>& terms);

}  // namespace numtrace
