#pragma once

#include <vector>

#include "analyzer/result.h"
#include "prover/recipe.h"
#include "prover/transfer.h"
#include "store/trace_file.h"

namespace numtrace {

// A finding's tensors, by the addresses that they will have in reruns.
struct Suspect {
  Both<Recipe> recipes;           // Of its first occurrence,
  std::vector<Transfer> inputs;   // with the inputs that B's region has from outside,
  size_t unmatched_inputs = 0;    // and the number of those that A has no counterpart of.
  std::vector<Transfer> outputs;  // Of every occurrence.
};

// The finding and the detours must come from comparing these two traces.
Suspect survey_suspect(TraceSource& a, TraceSource& b, const Finding& finding,
                       std::span<const uint64_t> detours);

}  // namespace numtrace
