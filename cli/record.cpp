#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "cli/child.h"
#include "cli/injection.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "cli/verbs.h"
#include "collector/collect.h"
#include "collector/ownership.h"
#include "trace/options.h"
#include "trace/spool/folder.h"

namespace numtrace {
namespace {

// For processes that the command leaves behind, as a killed launcher does its workers.
constexpr std::chrono::seconds kStragglerPatience{3};

void export_variables(const Variables& variables) {
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
}

void refuse_overwriting(const std::filesystem::path& output) {
  const auto old = existing_outputs(output);
  if (!old.empty()) throw std::runtime_error(old[0].string() + " exists; --force replaces it");
}

Ending run_command(const std::filesystem::path& folder, const LaunchDescription& launch) {
  try {
    const auto spool = create_spool_folder(folder, launch);
    if (!spool) throw std::runtime_error(folder.string() + " exists");
    claim_spool_folder(folder);
    Child child(launch.command);
    spool->add_manifest(kCommandPidKey, std::to_string(child.pid()));
    const Ending ending = child.wait(kHeartbeatInterval, [&] { heartbeat(folder); });
    spool->set_ending(ending);
    return ending;
  } catch (const std::runtime_error&) {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);  // The command never started.
    throw;
  }
}

void write_trace(const std::filesystem::path& folder) {
  if (wait_for_launch(folder, kStragglerPatience)) {
    announce_trace(collect(folder));
  } else if (std::filesystem::exists(folder)) {
    collect_in_background(folder);
    notify("traced processes outlive the command; " + output_of_spool_folder(folder).string() +
           " is written when they end");
  } else {
    throw std::runtime_error("no trace: " + folder.string() + " was removed during the run");
  }
}

int run_record(const Arguments& arguments) {
  export_variables(option_variables(arguments));
  const RecordOptions options = options_from_environment();
  for (const auto& name : unknown_variables()) notify("unknown variable " + name + " is ignored");

  const ProcessIdentity self = identify_process(getpid());
  const LaunchDescription launch{self, short_id(self), arguments.operands,
                                 std::filesystem::current_path(), options.force};
  const auto output = output_path(options.out, launch);
  if (!options.force) refuse_overwriting(output);
  const auto folder = spool_folder_path(output, self);
  export_variables(injection_variables());
  export_variables({{"NUMTRACE_OUT", output}, {kSpoolVariable, folder}});

  const Ending ending = run_command(folder, launch);
  try {
    write_trace(folder);
  } catch (const std::runtime_error& error) {
    notify(error.what());  // The job has done its work, and must not fail for ours.
  }
  return ending.kind == EndingKind::signaled ? 128 + ending.code : ending.code;
}

}  // namespace

Verb record_verb() {
  return {.name = "record",
          .summary = "Run a command and record its operators",
          .operands = "-- COMMAND [ARGUMENT...]",
          .example = "numtrace record -o runA.h5 -- torchrun --nproc-per-node 2 train.py",
          .flags = recording_flags(),
          .min_operands = 1,
          .max_operands = SIZE_MAX,
          .takes_command = true,
          .run = run_record};
}

}  // namespace numtrace
