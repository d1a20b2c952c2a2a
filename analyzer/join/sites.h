#pragma once

#include <vector>

#include "analyzer/join/round.h"

namespace numtrace {

// One real operator.
struct Occurrence {
  const Stretch* stretch = nullptr;
  Index op = kNone;    // In its window.
  Index call = kNone;  // Among the run's calls in the round; kNone before the first.
  uint32_t batch = 1;  // Of that call.
  // Its line runs more often in some calls than in others, as in a loop over a sequence, so the
  // n-th time need not be the same work in each.
  bool is_in_uneven_loop = false;

  [[nodiscard]] const Operator& row() const { return stretch->window.ops[op]; }
  [[nodiscard]] Index value(uint32_t position) const {
    return stretch->view.first_value(row()) + position;
  }
};

// A place in the program, with the operator that each call and rank runs there.
using Site = std::vector<Occurrence>;

// In an order in which they run. What the first rank never runs is left out.
std::vector<Site> gather_sites(const JoinedRound& round, size_t side);

}  // namespace numtrace
