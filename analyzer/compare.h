#pragma once

#include <cstdint>
#include <functional>

#include "analyzer/accept/rules.h"
#include "analyzer/attribute/noise.h"
#include "analyzer/correspond/selection.h"
#include "analyzer/judge/judge.h"
#include "analyzer/parts.h"
#include "analyzer/result.h"
#include "store/trace_file.h"

namespace numtrace {

struct CompareOptions {
  // The share of each run's operators, setup aside, that must be compared, on top of every result.
  double min_coverage = 0;
  std::vector<AcceptRule> rules;
  uint32_t window_ops = 50'000;
  unsigned threads = 1;
  Share share;
  Both<Selection> selections;
  // From a second baseline: only what exceeds it counts.
  const Noise* noise = nullptr;
  // Called for every compared output, in order. Setting it keeps the work on one thread.
  std::function<void(const PairRow&)> on_pair;
  // Called with each window's finished checks, and the two processes. The same holds for it.
  std::function<void(const Both<size_t>&, const Checks&)> on_checks;
  const DistanceSource* distances = nullptr;
  // Called with the number of operators just finished, from any thread.
  std::function<void(uint64_t)> on_progress;
};

// For every task of a share but the first, which calls compare().
void compare_for_another_task(TraceSource& a, TraceSource& b, const CompareOptions& options);

// A is the baseline.
Result compare(TraceSource& a, TraceSource& b, const CompareOptions& options = {});

}  // namespace numtrace
