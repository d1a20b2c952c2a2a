#include "trace/placement.h"

#include <initializer_list>
#include <optional>

#include "trace/records.h"
#include "util/text.h"

namespace numtrace {
namespace {

uint32_t group_rank = 0;
uint32_t group_size = 0;

std::optional<uint32_t> first_number(std::initializer_list<const char*> variables) {
  for (const char* name : variables) {
    const auto number = parse_unsigned(environment_variable(name));
    if (number && *number < kNone) return static_cast<uint32_t>(*number);
  }
  return std::nullopt;
}

// A batch script or an interactive shell has Slurm's variables too, without being one of many.
bool is_slurm_task() { return first_number({"SLURM_STEP_NUM_TASKS"}).value_or(1) > 1; }
bool is_torchrun_worker() { return !environment_variable("TORCHELASTIC_RUN_ID").empty(); }

// mpiexec starts its daemons through srun, and its ranks inherit what Slurm told those.
bool is_under_mpiexec() {
  return first_number({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"}).has_value();
}

}  // namespace

Placement placement_from_environment() {
  Placement placement;
  auto rank = first_number({"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"});
  if (is_slurm_task() && !is_torchrun_worker() && !is_under_mpiexec()) {
    if (!rank) rank = first_number({"SLURM_PROCID"});
    placement.world_size = first_number({"SLURM_STEP_NUM_TASKS"}).value_or(1);
    placement.node = first_number({"SLURM_NODEID"}).value_or(0);
    placement.node_count = first_number({"SLURM_STEP_NUM_NODES"}).value_or(1);
  }
  placement.rank = rank.value_or(0);
  placement.world_size = first_number({"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"})
                             .value_or(placement.world_size);
  placement.node = first_number({"GROUP_RANK", "CROSS_RANK"}).value_or(placement.node);
  placement.node_count =
      first_number({"GROUP_WORLD_SIZE", "CROSS_SIZE"}).value_or(placement.node_count);
  placement.attempt = first_number({"TORCHELASTIC_RESTART_COUNT"}).value_or(0);
  placement.is_one_of_several = rank && placement.world_size > 1;
  placement.has_remote_ranks = first_number({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"})
                                   .value_or(placement.world_size) < placement.world_size;
  // Lightning names the size and no rank. One task of Slurm's may spawn several ranks.
  if (group_size > (rank ? placement.world_size : 1)) {
    placement.rank = group_rank;
    placement.world_size = group_size;
  }
  return placement;
}

void note_process_group(uint32_t rank, uint32_t size) {
  group_rank = rank;
  group_size = size;
}

const char* worker_marker() {
  for (const char* name : {"TORCHELASTIC_RUN_ID", "OMPI_COMM_WORLD_RANK", "PMI_RANK"}) {
    if (!environment_variable(name).empty()) return name;
  }
  return is_slurm_task() ? "SLURM_STEP_NUM_TASKS" : nullptr;
}

std::string scheduler_job_id() {
  if (is_under_mpiexec()) return environment_variable("PMIX_NAMESPACE");
  if (!is_slurm_task()) return {};
  return environment_variable("SLURM_JOB_ID") + '.' + environment_variable("SLURM_STEP_ID");
}

std::string shared_job_id() {
  std::string text = scheduler_job_id();
  for (const char* name : {"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT", "SLURM_JOB_ID"}) {
    text += '\n' + environment_variable(name);
  }
  return text;
}

}  // namespace numtrace
