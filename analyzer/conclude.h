#pragma once

#include <optional>
#include <vector>

#include "analyzer/judge/judge.h"
#include "analyzer/load/windows.h"
#include "analyzer/result.h"

namespace numtrace {

// A process of each run, or of only one, and what comparing them gave.
struct ProcessComparison {
  Both<std::optional<size_t>> processes;
  WindowPlan plan;
  Judgement judgement;

  [[nodiscard]] bool is_paired() const { return processes[0] && processes[1]; }
};

// Brings the ranks together and gives the verdict.
Result conclude(const Both<const Run*>& runs, std::vector<ProcessComparison>& parts,
                double min_coverage);

}  // namespace numtrace
