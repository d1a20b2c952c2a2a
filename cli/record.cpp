#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <stdexcept>

#include "cli/child.h"
#include "cli/injection.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "cli/verbs.h"
#include "collector/collect.h"
#include "collector/ownership.h"
#include "trace/options.h"
#include "trace/outputs.h"
#include "trace/spool/folder.h"
#include "util/spawn.h"

namespace numtrace {
namespace {

// For processes that the command leaves behind, as a killed launcher does its workers.
constexpr std::chrono::seconds kStragglerTimeout{3};

void export_variables(const Variables& variables) {
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
}

// Returns what --force is to replace.
std::vector<std::filesystem::path> check_name(const std::filesystem::path& output,
                                              const LaunchDescription& launch, bool force) {
  auto earlier = earlier_outputs(output, own_part(launch.placement));
  if (!earlier.empty() && !force) {
    throw std::runtime_error(earlier[0].string() + " exists; --force replaces it");
  }
  return earlier;
}

Ending run_command(const std::filesystem::path& folder, const LaunchDescription& launch,
                   const std::vector<std::filesystem::path>& replaced) {
  std::unique_ptr<SpoolWriter> spool;
  std::optional<Child> child;
  try {
    spool = create_spool_folder(folder, launch);
    if (!spool) throw std::runtime_error(folder.string() + " exists");
    claim_spool_folder(folder);
    child.emplace(launch.command);
  } catch (const std::runtime_error&) {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
    throw;
  }
  spool->add_manifest(kCommandPidKey, std::to_string(child->pid()));
  try {
    remove_outputs(replaced);  // Only now: a command that cannot be started costs nothing.
  } catch (const std::runtime_error& error) {
    notify(error.what());
  }
  const Ending ending = child->wait(kHeartbeatInterval, [&] { heartbeat_and_check_disk(folder); });
  spool->set_ending(ending);
  return ending;
}

void write_trace(const std::filesystem::path& folder) {
  // When a container's first process ends, so do all others, a collector too.
  const bool is_last_chance = getpid() == 1 && std::filesystem::exists(folder);
  if (wait_for_launch(folder, kStragglerTimeout) || is_last_chance) {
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
  const Placement placement = placement_from_environment();
  const LaunchDescription launch{self, own_run_id(self, placement), arguments.operands,
                                 std::filesystem::current_path(), placement};
  const auto output = output_path(options.out, launch);
  const auto replaced = check_name(output, launch, options.force);
  const auto folder = spool_folder_path(output, self, options.spool_folder);
  export_variables(injection_variables());
  export_variables({{"NUMTRACE_OUT", output}, {kSpoolVariable, folder}});

  const Ending ending = run_command(folder, launch, replaced);
  try {
    write_trace(folder);
  } catch (const std::runtime_error& error) {
    notify(error.what());
    if (ending.is_success()) return kExitError;
  }
  return ending.kind == EndingKind::signaled ? kSignalStatus + ending.code : ending.code;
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
