#pragma once

#include <vector>

#include "analyzer/judge/causes.h"
#include "analyzer/judge/region.h"

namespace numtrace {

// A pair that is further apart than smooth error explains.
struct Failure {
  const Pair& pair;
  Outcome outcome;
  double allowed_error;
  std::vector<Difference> arguments;  // Those that differ, if the pair is a matched node's output.
};

// Finds the region behind a failure and says what kind of cause it is.
Cause assign_blame(const Graphs& graphs, const Alignment& alignment, const Standings& standings,
                   size_t lead, const Failure& failure);

}  // namespace numtrace
