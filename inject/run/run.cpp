#include "inject/run/run.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <string>

#include "inject/run/launch.h"
#include "inject/run/manifest.h"
#include "inject/run/start_collector.h"
#include "trace/spool/folder.h"
#include "trace/text.h"

namespace numtrace {
namespace {

// A forked child inherits these, but not the right to the spool.
std::atomic<SpoolWriter*> own_spool = nullptr;
std::atomic<pid_t> spool_owner = 0;

// Done by the one process of a launch that created the folder.
void begin_launch(const std::filesystem::path& folder, const RecordOptions& options) {
  for (const auto& name : unknown_variables()) warn("unknown variable " + name + " is ignored");
  const auto output = output_of_spool_folder(folder);
  if (!options.force && !existing_outputs(output).empty()) {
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
}

std::filesystem::path find_spool_folder(const RecordOptions& options, const Placement& placement) {
  // On another node, `record`'s folder may not exist.
  std::filesystem::path given = environment_variable(kSpoolVariable);
  std::error_code unreachable;
  if (std::filesystem::is_directory(given, unreachable)) return given;

  LaunchDescription launch = describe_launch(placement);
  launch.force = options.force;
  // A child begins in its parent's latest directory, but the shell's PWD still names the first.
  auto parent_folder = spool_folder_path(
      std::filesystem::path(environment_variable("PWD")) / output_name(options.out, launch),
      launch.launcher);
  if (parent_folder.is_absolute() && is_spool_folder(parent_folder)) return parent_folder;
  auto folder = spool_folder_path(output_path(options.out, launch), launch.launcher);
  if (create_spool_folder(folder, launch)) begin_launch(folder, options);
  return folder;
}

SpoolWriter* open_process_spool(const RecordOptions& options, const Placement& placement) {
  const ProcessIdentity self = identify_process(getpid());
  // The time tells a process from the one that it was before exec().
  const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
  const auto path = find_spool_folder(options, placement) /
                    (short_id(self) + "-" + std::to_string(now) + std::string(kSpoolExtension));
  auto* spool = new SpoolWriter(path, self, options.max_size, [](std::string_view reason) {
    warn("recording stopped, the program goes on: " + std::string(reason));
  });
  own_spool = spool;
  if (spool_owner.exchange(getpid()) == 0) {
    on_exit([](int status, void* /*argument*/) { note_exit_status(status); }, nullptr);
  }
  write_process_manifest(*spool, placement);
  return spool;
}

}  // namespace

JoinedRun join_run() {
  JoinedRun run;
  try {
    const Placement placement = placement_from_environment();
    run.rank = placement.rank;
    run.options = options_from_environment();
    SpoolWriter* spool = open_process_spool(run.options, placement);
    if (run.options.ranks.contains(run.rank)) {
      run.spool = spool;
    } else {
      const StringId reason = spool->add_string("--ranks selects none of the ranks that ran");
      spool->add_gap({.reason = reason, .kind = GapKind::unselected});
    }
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
  [[maybe_unused]] const auto written =
      TEMP_FAILURE_RETRY(write(STDERR_FILENO, line.data(), line.size()));
}

}  // namespace numtrace
