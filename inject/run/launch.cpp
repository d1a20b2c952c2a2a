#include "inject/run/launch.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>

#include "trace/text.h"

namespace numtrace {
namespace {

// Taken when the library is loaded: a program may have moved on by the time it first records.
const char* const starting_directory = getcwd(nullptr, 0);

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

// A variable that the launcher gives to its workers and does not have itself.
const char* worker_marker() {
  for (const char* name : {"TORCHELASTIC_RUN_ID", "OMPI_COMM_WORLD_RANK", "PMI_RANK"}) {
    if (!environment_variable(name).empty()) return name;
  }
  return is_slurm_task() ? "SLURM_STEP_NUM_TASKS" : nullptr;
}

std::string starting_variable(int64_t pid, const std::string& name) {
  for (const auto& entry : split_terminated(read_process_file(pid, "environ"))) {
    if (entry.starts_with(name + "=")) return entry.substr(name.size() + 1);
  }
  return {};
}

std::string process_link(int64_t pid, const char* name) {
  std::error_code unreadable;
  return std::filesystem::read_symlink("/proc/" + std::to_string(pid) + "/" + name, unreadable);
}

// A program that starts copies of itself, as multiprocessing does, rather than a shell or a test
// runner that starts one job after another.
bool is_same_traced_program(int64_t pid) {
  const auto injected = [&](const char* name) {
    return starting_variable(pid, name).find("libnumtrace") != std::string::npos;
  };
  return (injected("LD_PRELOAD") || injected("CUDA_INJECTION64_PATH")) &&
         starting_variable(pid, "NUMTRACE_OUT") == environment_variable("NUMTRACE_OUT") &&
         process_link(pid, "exe") == process_link(getpid(), "exe");
}

int64_t find_launcher() {
  int64_t pid = getpid();
  if (const char* marker = worker_marker()) {
    while (!starting_variable(pid, marker).empty() && parent_process(pid) > 0) {
      pid = parent_process(pid);
    }
  } else {
    while (is_same_traced_program(parent_process(pid))) pid = parent_process(pid);
  }
  return pid;
}

// What the nodes of one job have in common.
std::string shared_job_id() {
  std::string text;
  for (const char* name :
       {"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT", "SLURM_JOB_ID", "SLURM_STEP_ID"}) {
    text += environment_variable(name) + '\n';
  }
  return short_id(text);
}

}  // namespace

Placement placement_from_environment() {
  Placement placement;
  if (is_slurm_task() && !is_torchrun_worker()) {
    placement.rank = first_number({"SLURM_PROCID"}).value_or(0);
    placement.world_size = first_number({"SLURM_STEP_NUM_TASKS"}).value_or(1);
    placement.node = first_number({"SLURM_NODEID"}).value_or(0);
    placement.node_count = first_number({"SLURM_STEP_NUM_NODES"}).value_or(1);
  }
  placement.rank =
      first_number({"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"}).value_or(placement.rank);
  placement.world_size = first_number({"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"})
                             .value_or(placement.world_size);
  placement.node = first_number({"GROUP_RANK"}).value_or(placement.node);
  placement.node_count = first_number({"GROUP_WORLD_SIZE"}).value_or(placement.node_count);
  placement.attempt = first_number({"TORCHELASTIC_RESTART_COUNT"}).value_or(0);
  // Lightning names the size and no rank. One task of Slurm's may spawn several ranks.
  const bool is_named =
      is_slurm_task() || first_number({"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"});
  if (group_size > (is_named ? placement.world_size : 1)) {
    placement.rank = group_rank;
    placement.world_size = group_size;
  }
  return placement;
}

void note_process_group(uint32_t rank, uint32_t size) {
  group_rank = rank;
  group_size = size;
}

LaunchDescription describe_launch(const Placement& placement) {
  const int64_t launcher = find_launcher();
  // Slurm's daemon is not ours to look into, and its command is not what the user ran.
  const int64_t described = process_link(launcher, "cwd").empty() ? getpid() : launcher;
  LaunchDescription launch;
  launch.launcher = identify_process(launcher);
  launch.run_id = placement.node_count > 1 ? shared_job_id() : short_id(launch.launcher);
  launch.command = split_terminated(read_process_file(described, "cmdline"));
  launch.directory = starting_directory == nullptr ? "/" : starting_directory;
  if (worker_marker() != nullptr && described != getpid()) {
    launch.directory = process_link(described, "cwd");
  }
  return launch;
}

}  // namespace numtrace
