#pragma once

// What launchers (torchrun, Slurm, MPI) tell a process about its place in a job.

#include <cstdint>

#include "trace/spool/folder.h"

namespace numtrace {

struct Placement {
  uint32_t rank = 0;
  uint32_t world_size = 1;
  uint32_t attempt = 0;
  uint32_t node = 0;
  uint32_t node_count = 1;
};

Placement placement_from_environment();

// From now on the placement has this rank, unless variables name one in a job at least as large.
void note_process_group(uint32_t rank, uint32_t size);

// The launch that this process belongs to on this machine. Its ranks agree on it without talking,
// and without the launcher being injected, by looking at their ancestors.
LaunchDescription describe_launch(const Placement& placement);

}  // namespace numtrace
