#pragma once

#include <optional>
#include <vector>

#include "analyzer/judge/judge.h"
#include "analyzer/load/windows.h"
#include "analyzer/result.h"

namespace numtrace {

// How a process ran its work. Compilation and graphs can be skipped without a word.
struct Modes {
  bool compiled = false;
  bool replayed_graphs = false;
  uint32_t steps_optimized = 0;  // One past the last step in which an optimizer worked.

  void observe(const Window& window);
};

// A process of each run, or of only one, and what comparing them gave.
struct ProcessComparison {
  Both<std::optional<size_t>> processes;
  WindowPlan plan;
  Both<Modes> modes;
  bool by_samples = false;  // Their batch sizes differ, and both were stated.
  Judgement judgement;

  [[nodiscard]] bool is_paired() const { return processes[0] && processes[1]; }
};

// The findings and totals of all ranks, without doubts or a verdict.
Result gather_results(const Both<const Run*>& runs, std::vector<ProcessComparison>& parts);

Verdict verdict_for(const Result& result, bool bits_differ);

// Brings the ranks together and gives the verdict.
Result conclude(const Both<const Run*>& runs, std::vector<ProcessComparison>& parts,
                double min_coverage);

}  // namespace numtrace
