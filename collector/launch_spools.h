#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "collector/spool_summary.h"

namespace numtrace {

// The contents of a spool folder whose processes have ended.
struct LaunchSpools {
  SpoolSummary launch;
  std::vector<SpoolSummary> processes;  // Those worth keeping, by attempt, rank and start.
  std::string why_empty;                // Set when none has an operator.
  std::optional<uint32_t> node;         // Set when the job has other nodes, recorded elsewhere.
  bool has_remote_ranks = false;        // Likewise, but the launcher does not number them.
  bool has_unreadable = false;
  bool may_still_run = false;  // A process on another machine has not been seen to end.
};

LaunchSpools read_launch_spools(const std::filesystem::path& folder);

// The run that these spools and the processes written from them make up.
Run describe_run(const LaunchSpools& spools, std::vector<Process> processes);

// Which part of its job's trace that run is; see trace/outputs.h.
std::string part_of_job(const LaunchSpools& spools, const Run& run);

}  // namespace numtrace
