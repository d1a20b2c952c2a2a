#include "inject/run/launch.h"

#include <unistd.h>

#include <string>

#include "trace/options.h"
#include "util/text.h"

namespace numtrace {
namespace {

// Taken when the library is loaded: a program may change its directory before it first records.
const char* const starting_directory = getcwd(nullptr, 0);

std::string starting_variable(int64_t pid, const std::string& name) {
  for (const auto& entry : split_terminated(read_process_file(pid, "environ"))) {
    if (entry.starts_with(name + "=")) return entry.substr(name.size() + 1);
  }
  return {};
}

// setproctitle writes its title over the variables that /proc shows, and clears the rest.
bool is_traced_and_retitled(int64_t pid) {
  const std::string variables = read_process_file(pid, "environ");
  return variables.ends_with(std::string_view("\0\0", 2)) &&
         read_process_file(pid, "maps").find("/libnumtrace") != std::string::npos;
}

std::string process_link(int64_t pid, const char* name) {
  std::error_code unreadable;
  return std::filesystem::read_symlink("/proc/" + std::to_string(pid) + "/" + name, unreadable);
}

// True of a parent that starts copies of itself, as multiprocessing does. False of a shell or a
// test runner that starts one job after another.
bool is_same_traced_program(int64_t pid) {
  if (process_link(pid, "exe") != process_link(getpid(), "exe")) return false;
  const auto injected = [&](const char* name) {
    return starting_variable(pid, name).find("libnumtrace") != std::string::npos;
  };
  return is_traced_and_retitled(pid) ||
         ((injected("LD_PRELOAD") || injected("CUDA_INJECTION64_PATH")) &&
          starting_variable(pid, "NUMTRACE_OUT") == environment_variable("NUMTRACE_OUT"));
}

// The eldest ancestor that has the marker, which is the one that the launcher started. 0 if the
// program has set the variable itself.
int64_t find_worker(const char* marker) {
  int64_t worker = 0;
  for (int64_t pid = getpid(); parent_process(pid) > 0; pid = parent_process(pid)) {
    if (starting_variable(pid, marker).empty() && !is_traced_and_retitled(pid)) break;
    worker = pid;
  }
  return worker;
}

int64_t find_launcher() {
  int64_t pid = getpid();
  if (const char* marker = worker_marker()) {
    const int64_t worker = find_worker(marker);
    return worker == 0 ? pid : parent_process(worker);
  }
  while (is_same_traced_program(parent_process(pid))) pid = parent_process(pid);
  return pid;
}

}  // namespace

LaunchDescription describe_self() {
  LaunchDescription launch;
  launch.launcher = identify_process(getpid());
  launch.placement = placement_from_environment();
  launch.run_id = own_run_id(launch.launcher, launch.placement);
  launch.directory = starting_directory == nullptr ? "/" : starting_directory;
  return launch;
}

LaunchDescription describe_launch(const Placement& placement) {
  const int64_t launcher = find_launcher();
  // Slurm's daemon belongs to another user, and its command is not what the user ran.
  const int64_t described = process_link(launcher, "cwd").empty() ? getpid() : launcher;
  LaunchDescription launch = describe_self();
  launch.launcher = identify_process(launcher);
  // A rank that was started by hand, or is the first process of its container, is its own launcher.
  if (starting_variable(launcher, "RANK").empty() ||
      (worker_marker() != nullptr && launcher != getpid())) {
    launch.placement = {};
  }
  const bool spans_machines = placement.node_count > 1 || placement.has_remote_ranks;
  launch.run_id =
      spans_machines ? short_id(shared_job_id()) : own_run_id(launch.launcher, launch.placement);
  launch.command = split_terminated(read_process_file(described, "cmdline"));
  if (is_traced_and_retitled(described)) std::erase(launch.command, "");
  if (worker_marker() != nullptr && described != getpid()) {
    launch.directory = process_link(described, "cwd");
  }
  return launch;
}

std::filesystem::path folder_of_launch(const LaunchDescription& launch) {
  // On another node, `record`'s folder may not exist.
  std::filesystem::path given = environment_variable(kSpoolVariable);
  std::error_code unreachable;
  if (std::filesystem::is_directory(given, unreachable)) return given;

  const std::string name = output_name(environment_variable("NUMTRACE_OUT"), launch);
  // A child begins in its parent's latest directory, but the shell's PWD still names the first.
  for (const std::filesystem::path start : {environment_variable("PWD"), launch.directory}) {
    if (!(start / name).is_absolute()) continue;
    auto folder = existing_spool_folder(start / name, launch.launcher);
    if (!folder.empty()) return folder;
  }
  return {};
}

std::string describe_elastic_worker() {
  const char* const marker = "TORCHELASTIC_RUN_ID";
  const int64_t worker = environment_variable(marker).empty() ? 0 : find_worker(marker);
  if (worker == 0) return {};
  return short_id(identify_process(parent_process(worker))) + ' ' +
         environment_variable("LOCAL_RANK") + ' ' + short_id(identify_process(worker));
}

}  // namespace numtrace
