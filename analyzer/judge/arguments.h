#pragma once

#include <vector>

#include "analyzer/graph/graph.h"
#include "analyzer/result.h"

namespace numtrace {

// How two matched nodes differ in the arguments and precision settings that say what is computed,
// and not merely how it is stored.
struct ArgumentGap {
  std::vector<Difference> differences;
  double relative = 0;  // The largest; infinite unless all are numbers.
  // False where each may be one argument spelled in two ways: a default, or a dimension counted
  // from the end.
  bool is_certain = false;
  bool has_fraction = false;  // A floating-point number differs.
  bool is_typed = false;      // Some value is so short that it was typed, and not computed.
};

ArgumentGap argument_gap(const Graphs& graphs, const Node& a, const Node& b);

// Whether one line of code leaves the same numbers at two different offsets of a buffer, where no
// later operator would show it.
bool writes_elsewhere(const Graphs& graphs, const Both<Index>& outputs);

}  // namespace numtrace
