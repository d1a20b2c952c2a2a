#include "collector/launch_spools.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "collector/attempts.h"
#include "store/ranks.h"
#include "trace/outputs.h"
#include "trace/spool/folder.h"
#include "util/spawn.h"

namespace numtrace {
namespace {

// A process that died, or found the disk full, before its header was written.
SpoolSummary summarize_or_note_loss(const std::filesystem::path& path) {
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

std::optional<uint32_t> node_if_job_has_others(const std::vector<SpoolSummary>& spools) {
  if (spools.empty()) return std::nullopt;
  std::set<uint32_t> nodes;
  for (const auto& spool : spools) nodes.insert(manifest_number(spool.manifest, kNodeKey));
  const Manifest& latest = spools.back().manifest;
  // After an elastic restart a node may have another number; the last attempt's counts.
  const bool one_machine = std::ranges::all_of(spools, [&](const SpoolSummary& spool) {
    return spool.state.process.machine == spools.back().state.process.machine;
  });
  const bool renumbered = one_machine && spools.back().attempt != 0;
  if ((renumbered ? 1 : nodes.size()) >= manifest_number(latest, kNodeCountKey)) {
    return std::nullopt;
  }
  return manifest_number(latest, kNodeKey);
}

void complete_ending(SpoolSummary& spool, const SpoolSummary& launch) {
  if (!launch.state.ending.is_known()) return;
  Ending& ending = spool.state.ending;
  // A process cannot note the signal that kills it, but `record` sees that of its own child.
  const uint32_t command_pid = manifest_number(launch.manifest, kCommandPidKey);
  if (command_pid != 0 && spool.state.process.pid == command_pid &&
      spool.state.process.machine == launch.state.process.machine) {
    ending = launch.state.ending;
  }
  // A signal handler exits with the status that a shell would give for the signal.
  spool.was_stopped =
      launch.state.ending.is_success() && (!ending.is_known() || ending.code > kSignalStatus) &&
      exists(std::filesystem::path(spool.path).replace_extension(kStoppedExtension));
}

}  // namespace

LaunchSpools read_launch_spools(const std::filesystem::path& folder) {
  LaunchSpools spools;
  spools.launch = summarize_or_note_loss(folder / kRunSpoolName);
  spools.launch.manifest[std::string(kSpareNameKey)] = spare_output(folder).filename();
  for (const auto& path : list_process_spools(folder)) {
    SpoolSummary& spool = spools.processes.emplace_back(summarize_or_note_loss(path));
    if (spool.path.empty()) continue;
    complete_ending(spool, spools.launch);
    spools.has_remote_ranks |= spool.manifest.contains(std::string(kRemoteRanksKey));
    spools.may_still_run |= !spools.launch.state.ending.is_known() &&
                            !spool.state.ending.is_known() &&
                            liveness(spool.state.process) == Liveness::elsewhere;
  }
  number_attempts(spools.processes);
  std::ranges::sort(spools.processes, {}, [](const SpoolSummary& spool) {
    return std::tuple(spool.attempt, manifest_number(spool.manifest, kRankKey),
                      spool.state.created_ns);
  });
  spools.why_empty = explain_emptiness(spools.processes);
  spools.node = node_if_job_has_others(spools.processes);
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
  for (const auto key : {kCommandKey, kCommandPidKey, kPartKey, kRankKey, kWorldSizeKey}) {
    run.manifest.erase(std::string(key));
  }
  run.why_empty = spools.why_empty;

  const Ending ending = spools.launch.state.ending;
  run.finished = !ending.is_known() || ending.is_success();
  run.ending = describe_ending(ending.is_known() ? ending : Ending{EndingKind::exited, 0});
  if (const auto exception = run.manifest.extract(std::string(kExceptionKey))) {
    run.ending = "raised " + exception.mapped();
    for (Process& process : run.processes) process.ending = run.ending;
  }
  if (run.finished) note_unfinished_process(run);
  if (run.finished && spools.has_unreadable) {
    run.finished = false;
    run.ending = "had a process that could not write its spool";
  }
  if (run.finished && spools.launch.hides_values) {
    run.finished = false;
    run.ending = "left a damaged record of how it ended";
  }
  return run;
}

std::string part_of_job(const LaunchSpools& spools, const Run& run) {
  const Manifest& launch = spools.launch.manifest;
  std::string own = manifest_text(launch, kPartKey);
  // The launcher's rank means nothing if it has started another launcher, such as torchrun.
  const bool is_one_rank =
      !own.empty() && std::ranges::all_of(run.processes, [&](const Process& process) {
        return process.rank == manifest_number(launch, kRankKey) &&
               manifest_text(process.manifest, kWorldSizeKey) ==
                   manifest_text(launch, kWorldSizeKey);
      });
  const bool is_task_of_node = own.starts_with(".node");
  if (spools.node && (!is_one_rank || is_task_of_node)) return node_part(*spools.node);
  if (is_one_rank) return own;
  const bool is_one_machine =
      spools.has_remote_ranks && !spools.launch.manifest.contains(std::string(kCommandPidKey));
  return is_one_machine && missing_rank(run) ? rank_part(run.processes.front().rank) : "";
}

}  // namespace numtrace
