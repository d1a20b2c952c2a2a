#pragma once

// What launchers (torchrun, Slurm, MPI, DeepSpeed) tell a process about its place in a job.

#include <cstdint>
#include <string>

namespace numtrace {

struct Placement {
  uint32_t rank = 0;
  uint32_t world_size = 1;
  uint32_t attempt = 0;
  uint32_t node = 0;
  uint32_t node_count = 1;
  bool is_one_of_several = false;  // Variables name its rank, in a job that has others.
  bool has_remote_ranks = false;   // MPI says so, without numbering the nodes.
};

Placement placement_from_environment();

// From now on the placement has this rank, unless variables name one in a job at least as large.
void note_process_group(uint32_t rank, uint32_t size);

// A variable that the launcher gives to its workers and does not have itself. Null without one.
const char* worker_marker();

// What the scheduler calls this job, on every node alike. Empty if it gives it no name of its own.
std::string scheduler_job_id();

// What the ranks of this job have in common. An earlier job may have had the same.
std::string shared_job_id();

}  // namespace numtrace
