#pragma once

// Which processes and steps of two runs stand for each other.

#include <cstdint>
#include <vector>

#include "analyzer/both.h"
#include "analyzer/correspond/outline.h"
#include "analyzer/correspondence.h"

namespace numtrace {

using Sources = Both<TraceSource*>;

// Processes that do the same work. Units can be compared in any order, on any machine.
struct Unit {
  Both<std::vector<size_t>> processes;  // A side is empty if only the other run has the process.
  // It only prepares data, beside a process of its rank that has the model.
  bool is_loader = false;

  [[nodiscard]] bool is_paired() const { return !processes[0].empty() && !processes[1].empty(); }
};

// Steps that do the same work: usually one of each run, and several on the side that has an extra
// one. Operators are matched only within a round.
struct Round {
  Both<OpRange> ops;
  bool follows_unrecorded = false;  // Earlier steps ran, and are missing from a trace.
};

struct Schedule {
  std::vector<Round> rounds;
  Both<uint64_t> unselected_ops{};  // In steps that the other run was told not to record.
  Both<uint32_t> first_extra_step{kNone, kNone};  // In which only this run called its model.
  Both<uint64_t> warm_up_ops{};
  Correspondence correspondence;
};

std::vector<Unit> plan_units(const Sources& sources);

// For one process of each run.
Schedule plan_rounds(const Sources& sources, const Both<size_t>& processes);

}  // namespace numtrace
