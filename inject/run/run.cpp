#include "inject/run/run.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <string>

#include "inject/run/launch.h"
#include "inject/run/manifest.h"
#include "inject/run/start_collector.h"
#include "trace/outputs.h"
#include "trace/spool/folder.h"
#include "util/text.h"

namespace numtrace {
namespace {

// A child of fork() or vfork() sees these too, but must not write to its parent's spool.
std::atomic<SpoolWriter*> own_spool = nullptr;
std::atomic<pid_t> spool_owner = 0;

// Done by the one process of a launch that created the folder.
void begin_launch(const std::filesystem::path& folder, const RecordOptions& options,
                  const std::string& part) {
  for (const auto& name : unknown_variables()) warn("unknown variable " + name + " is ignored");
  const auto output = output_of_spool_folder(folder);
  const auto earlier = earlier_outputs(output, part);
  if (!options.force && !earlier.empty()) {
    warn(output.string() + " exists (NUMTRACE_FORCE=1 replaces it); recording to " +
         spare_output(folder).string());
  } else if (options.out.empty()) {
    warn("recording to " + output.string() + " (compare: numtrace diff BASELINE.h5 " +
         output.string() + ")");
  }
  try {
    start_collector(folder);
  } catch (const std::runtime_error& error) {
    warn(std::string(error.what()) + "; after the run, `numtrace collect " + folder.string() +
         "` makes the trace");
  }
  if (options.force) remove_outputs(earlier);
}

std::filesystem::path find_spool_folder(const RecordOptions& options, const Placement& placement) {
  if (std::filesystem::path given = environment_variable(kSpoolVariable); is_spool_folder(given)) {
    return given;
  }
  const LaunchDescription launch = describe_launch(placement);
  auto folder = folder_of_launch(launch);
  if (!folder.empty()) return folder;
  folder =
      spool_folder_path(output_path(options.out, launch), launch.launcher, options.spool_folder);
  const bool is_one_node = !launch.placement.is_one_of_several && placement.node_count > 1;
  if (create_spool_folder(folder, launch)) {
    begin_launch(folder, options,
                 is_one_node ? node_part(placement.node) : own_part(launch.placement));
  }
  return folder;
}

SpoolWriter* open_process_spool(const RecordOptions& options, const Placement& placement) {
  SpoolWriter* spool =
      create_process_spool(find_spool_folder(options, placement), options, placement);
  own_spool = spool;
  if (spool_owner.exchange(getpid()) == 0) {
    on_exit([](int status, void* /*argument*/) { note_exit_status(status); }, nullptr);
  }
  return spool;
}

// If an older trace has this run's name, it could be taken for this run's. An empty trace that
// gives the reason prevents that.
void write_empty_trace(const std::string& reason, const Placement& placement) {
  const RecordOptions options = output_options_from_environment();
  if (existing_outputs(output_path(options.out, describe_launch(placement))).empty()) return;
  SpoolWriter* spool = open_process_spool(options, placement);
  spool->add_gap({.reason = spool->add_string(reason), .kind = GapKind::lost});
}

RecordOptions options_or_empty_trace(const Placement& placement) {
  try {
    return options_from_environment();
  } catch (const std::invalid_argument& error) {
    write_empty_trace(error.what(), placement);
    throw;
  }
}

}  // namespace

SpoolWriter* create_process_spool(const std::filesystem::path& folder, const RecordOptions& options,
                                  const Placement& placement) {
  const ProcessIdentity self = identify_process(getpid());
  // The time tells a process from the one that it was before exec().
  const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
  const auto path =
      folder / (short_id(self) + "-" + std::to_string(now) + std::string(kSpoolExtension));
  auto* spool = new SpoolWriter(path, self, options.max_size, [](std::string_view reason) {
    warn("recording stopped, the program goes on: " + std::string(reason));
  });
  write_process_manifest(*spool, placement);
  return spool;
}

void select_rank(JoinedRun& run, SpoolWriter& spool) {
  if (run.options.ranks.contains(run.rank)) {
    run.spool = &spool;
  } else {
    const StringId reason = spool.add_string("--ranks selects none of the ranks that ran");
    spool.add_gap({.reason = reason, .kind = GapKind::unselected});
  }
}

JoinedRun join_run() {
  JoinedRun run;
  try {
    const Placement placement = placement_from_environment();
    run.rank = placement.rank;
    run.options = options_or_empty_trace(placement);
    select_rank(run, *open_process_spool(run.options, placement));
  } catch (const std::exception& error) {
    warn(std::string("nothing is recorded: ") + error.what());
  }
  return run;
}

void note_exit_status(int status) {
  if (spool_owner == getpid()) own_spool.load()->set_ending({EndingKind::exited, status & 0xff});
}

void warn(std::string_view message) {
  const std::string line = "numtrace: " + std::string(message) + "\n";
  // Our line must not end a program that would never have written to this closed pipe.
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  if (TEMP_FAILURE_RETRY(write(STDERR_FILENO, line.data(), line.size())) < 0 && errno == EPIPE) {
    const timespec now{};
    sigtimedwait(&broken_pipe, nullptr, &now);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace numtrace
