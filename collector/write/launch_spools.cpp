#include "collector/write/launch_spools.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "collector/ranks.h"
#include "trace/spool/folder.h"

namespace numtrace {
namespace {

// A process that died, or found the disk full, before its header was written.
SpoolSummary summarize_or_stand_in(const std::filesystem::path& path) {
  try {
    return summarize_spool(path);
  } catch (const SpoolError&) {
    SpoolSummary summary;
    summary.why_empty = "a process could not write its spool";
    summary.hides_values = true;
    return summary;
  }
}

std::string explain_emptiness(const std::vector<SpoolSummary>& spools) {
  if (std::ranges::any_of(spools, &SpoolSummary::has_operators)) return {};
  for (const bool serious : {true, false}) {
    for (const SpoolSummary& spool : spools) {
      if (spool.hides_values == serious && !spool.why_empty.empty()) return spool.why_empty;
    }
  }
  return "no process ran a PyTorch operator, a CUDA kernel or a marked function with the library "
         "loaded (a container or a launcher may have dropped LD_PRELOAD)";
}

std::optional<uint32_t> node_among_others(const std::vector<SpoolSummary>& spools) {
  if (spools.empty()) return std::nullopt;
  std::set<uint32_t> nodes;
  for (const auto& spool : spools) nodes.insert(manifest_number(spool.manifest, kNodeKey));
  const Manifest& latest = spools.back().manifest;
  // After an elastic restart a node may have another number; the last attempt's counts.
  const bool one_machine = std::ranges::all_of(spools, [&](const SpoolSummary& spool) {
    return spool.header.process.machine == spools.back().header.process.machine;
  });
  const bool renumbered = one_machine && manifest_number(latest, kAttemptKey) != 0;
  if ((renumbered ? 1 : nodes.size()) >= manifest_number(latest, kNodeCountKey)) {
    return std::nullopt;
  }
  return manifest_number(latest, kNodeKey);
}

}  // namespace

LaunchSpools read_launch_spools(const std::filesystem::path& folder) {
  LaunchSpools spools;
  spools.launch = summarize_or_stand_in(folder / kRunSpoolName);
  const uint32_t command_pid = manifest_number(spools.launch.manifest, kCommandPidKey);
  for (const auto& path : list_process_spools(folder)) {
    SpoolHeader& header = spools.processes.emplace_back(summarize_or_stand_in(path)).header;
    // A process cannot note the signal that kills it, but `record` sees that of its own child.
    if (command_pid != 0 && header.process.pid == command_pid &&
        header.process.machine == spools.launch.header.process.machine &&
        spools.launch.header.ending.kind != EndingKind::unknown) {
      header.ending = spools.launch.header.ending;
    }
  }
  std::ranges::sort(spools.processes, {}, [](const SpoolSummary& spool) {
    return std::tuple(manifest_number(spool.manifest, kAttemptKey),
                      manifest_number(spool.manifest, kRankKey), spool.header.created_ns);
  });
  spools.why_empty = explain_emptiness(spools.processes);
  spools.node = node_among_others(spools.processes);
  spools.has_unreadable =
      std::erase_if(spools.processes, [](const auto& spool) { return spool.path.empty(); }) != 0;
  std::erase_if(spools.processes,
                [](const auto& spool) { return !spool.has_operators && !spool.hides_values; });
  return spools;
}

Run describe_run(const LaunchSpools& spools, std::vector<Process> processes) {
  Run run;
  run.processes = std::move(processes);
  run.manifest = spools.launch.manifest;
  run.command = split_terminated(manifest_text(run.manifest, kCommandKey));
  for (const auto key : {kCommandKey, kCommandPidKey, kReplacesKey}) {
    run.manifest.erase(std::string(key));
  }
  run.why_empty = spools.why_empty;

  const Ending ending = spools.launch.header.ending;
  const bool is_known = ending.kind != EndingKind::unknown;
  run.finished = !is_known || (ending.kind == EndingKind::exited && ending.code == 0);
  run.ending = describe_ending(is_known ? ending : Ending{EndingKind::exited, 0});
  if (run.finished) note_unfinished_process(run);
  if (run.finished && spools.has_unreadable) {
    run.finished = false;
    run.ending = "had a process that could not write its spool";
  }
  return run;
}

}  // namespace numtrace
