#pragma once

#include <cstdint>
#include <functional>

#include "analyzer/accept/rules.h"
#include "analyzer/judge/noise.h"
#include "analyzer/parts.h"
#include "analyzer/result.h"
#include "collector/trace_file.h"

namespace numtrace {

class WindowObserver;

struct CompareOptions {
  // The share of each run's operators, setup aside, that must be compared for a match.
  double min_coverage = 0.5;
  std::vector<AcceptRule> rules;
  uint32_t window_ops = 50'000;
  unsigned threads = 1;
  Share share;
  // From a second baseline: only what exceeds it counts.
  const Noise* noise = nullptr;
  // Called for every compared output, in order. Setting it keeps the work on one thread.
  std::function<void(const PairRow&)> on_pair;
  // Setting it keeps the work on one thread, too.
  WindowObserver* observer = nullptr;
  // Called with the number of operators just finished, from any thread.
  std::function<void(uint64_t)> on_progress;
};

// For every task of a share but the first, which calls compare().
void compare_for_another_task(TraceSource& a, TraceSource& b, const CompareOptions& options);

// A is the baseline.
Result compare(TraceSource& a, TraceSource& b, const CompareOptions& options = {});

}  // namespace numtrace
