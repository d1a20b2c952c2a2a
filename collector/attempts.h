#pragma once

#include <vector>

#include "collector/spool_summary.h"

namespace numtrace {

// Sets each spool's attempt. An elastic agent counts only the restarts that its own workers caused,
// so the others are told by a new worker in an old one's place.
void number_attempts(std::vector<SpoolSummary>& spools);

}  // namespace numtrace
