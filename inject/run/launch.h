#pragma once

// Which launch a process belongs to, when no `record` has told it.

#include <filesystem>
#include <string>

#include "trace/placement.h"
#include "trace/spool/folder.h"

namespace numtrace {

// The launch that this process belongs to on this machine. Its ranks agree on it without talking,
// and without the launcher being injected, by looking at their ancestors.
LaunchDescription describe_launch(const Placement& placement);

// The launch whose launcher is this process, should there be one.
LaunchDescription describe_self();

// Its spool folder, which is `record`'s if there is one. Empty if it has none yet.
std::filesystem::path folder_of_launch(const LaunchDescription& launch);

// Under torchrun, the value for kWorkerKey. Otherwise empty.
std::string describe_elastic_worker();

}  // namespace numtrace
