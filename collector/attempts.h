#pragma once

#include <vector>

#include "collector/spool_summary.h"

namespace numtrace {

// Sets each spool's attempt. torchrun's agent counts only the restarts that its own workers caused.
// Other restarts are recognised by a new worker process with an earlier one's local rank.
void number_attempts(std::vector<SpoolSummary>& spools);

}  // namespace numtrace
