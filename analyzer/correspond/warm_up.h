#pragma once

#include "analyzer/correspond/plan.h"

namespace numtrace {

// Calls of a model that one run makes before the other run's first, and that change no weight: a
// warm-up, or a trainer's sanity check.
struct WarmUp {
  OpRange ops;  // Empty, and at the first call, in a run that has none.
  uint32_t calls = 0;
};

Both<WarmUp> find_warm_ups(const Sources& sources, const Both<size_t>& processes);

}  // namespace numtrace
