#pragma once

#include <cstdint>
#include <vector>

#include "analyzer/load/graph.h"
#include "collector/trace_file.h"

namespace numtrace {

struct OpRange {
  OpId begin = 0;
  OpId end = 0;
  [[nodiscard]] uint32_t size() const { return end - begin; }
};

struct WindowPlan {
  std::vector<Both<OpRange>> windows;
  Both<uint64_t> unselected_ops{};  // In steps that the other run was told not to record.
  Both<uint32_t> first_extra_step{kNone, kNone};  // From here on, only this run called its model.
};

// Cuts two processes into stretches of the same steps, of about `window_ops` operators each.
WindowPlan plan_windows(const Both<const Process*>& processes, uint32_t window_ops);

bool has_gap(const Process& process, GapKind kind);

}  // namespace numtrace
