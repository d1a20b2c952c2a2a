#pragma once

// The one place where numtrace writes to the program's tensors, in reruns made by `prove`.

#include <cstddef>
#include <span>
#include <vector>

#include "inject/recorder/event.h"
#include "trace/rerun_plan.h"

namespace numtrace {

struct Replacement {
  const Operand& operand;
  const PlannedAction& planned;
};

// Those that are ordered for one side of an operator and can be made. If any can, it is flagged.
std::vector<Replacement> due_replacements(const RerunPlan& plan, uint32_t rank, OpEvent& event,
                                          Role role, Action action);

// False if a device refuses. Call it with none of the recorder's locks held.
bool make_replacement(const RerunPlan& plan, const OpEvent& event, const Replacement& replacement);

// Stores row-major `elements` through a view of host memory, and leaves its holes alone.
void scatter_elements(const TensorView& view, std::span<const std::byte> elements);

}  // namespace numtrace
