#pragma once

#include <vector>

#include "analyzer/result.h"
#include "prover/replay.h"
#include "prover/transfer.h"
#include "store/trace_file.h"

namespace numtrace {

// A finding's tensors, by the addresses that they will have in reruns.
struct Suspect {
  Both<Replay> replays;           // The first occurrence, in each run.
  std::vector<Transfer> inputs;   // What that occurrence reads in B from outside its region.
  size_t unmatched_inputs = 0;    // Such inputs that have no counterpart in A.
  std::vector<Transfer> outputs;  // The outputs of every occurrence.
};

// The finding and the detours must come from comparing these two traces.
Suspect find_suspect_tensors(TraceSource& a, TraceSource& b, const Finding& finding,
                             std::span<const uint64_t> detours);

}  // namespace numtrace
