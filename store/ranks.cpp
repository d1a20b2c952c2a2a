#include "store/ranks.h"

#include <algorithm>
#include <set>
#include <stdexcept>
#include <string>

#include "store/manifest.h"
#include "trace/outputs.h"
#include "trace/spool/folder.h"
#include "util/number_set.h"

namespace numtrace {
namespace {

NumberSet selected_ranks(const Process& process) {
  try {
    return NumberSet::parse(manifest_text(process.manifest, "option.ranks"));
  } catch (const std::invalid_argument&) {
    return {};
  }
}

uint32_t last_attempt(const Run& run) {
  return run.processes.empty() ? 0 : run.processes.back().attempt;
}

void require_one_job(std::vector<Run>& parts, const std::vector<std::filesystem::path>& files) {
  const std::string job = manifest_text(parts.front().manifest, kJobKey);
  for (size_t index = 0; index < parts.size(); ++index) {
    const std::string other = manifest_text(parts[index].manifest, kJobKey);
    if (!job.empty() && !other.empty() && other != job) {
      throw TraceError(files.front().string() + " and " + files[index].string() +
                       " come from different jobs, so they are not parts of one run");
    }
    // They are no facts about the run.
    for (const auto key : {kJobKey, kSpareNameKey}) parts[index].manifest.erase(std::string(key));
  }
}

}  // namespace

void note_unfinished_process(Run& run) {
  for (const Process& process : run.processes) {
    if (process.finished || process.attempt != run.processes.back().attempt) continue;
    run.finished = false;
    run.ending = process.ending;
    if (run.processes.size() > 1) run.ending += " on rank " + std::to_string(process.rank);
    return;
  }
}

std::optional<uint32_t> missing_rank(const Run& run) {
  if (run.processes.empty()) return std::nullopt;
  const Process& last = run.processes.back();
  std::set<uint32_t> present;
  for (const Process& process : run.processes) {
    if (process.attempt == last.attempt) present.insert(process.rank);
  }
  constexpr uint32_t kMaxRanks = 1U << 20U;
  const uint32_t world_size = std::min(manifest_number(last.manifest, kWorldSizeKey), kMaxRanks);
  const NumberSet selected = selected_ranks(last);
  for (uint32_t rank = 0; rank < world_size; ++rank) {
    if (selected.contains(rank) && !present.contains(rank)) return rank;
  }
  return std::nullopt;
}

void note_missing_rank(Run& run) {
  const auto rank = missing_rank(run);
  if (!rank) return;
  run.finished = false;
  run.ending = "left no record of rank " + std::to_string(*rank) + " of " +
               manifest_text(run.processes.back().manifest, kWorldSizeKey);
}

void reconcile_parts(std::vector<Run>& parts, const std::vector<std::filesystem::path>& files) {
  require_one_job(parts, files);
  const uint32_t last = last_attempt(*std::ranges::max_element(parts, {}, last_attempt));
  // With a `record` for each rank, every attempt has its own files and its right number.
  const bool has_file_for_each_attempt = std::ranges::any_of(files, is_part_after_restart);
  for (Run& part : parts) {
    const uint32_t behind = last - last_attempt(part);
    if (behind == 0 || part.processes.empty()) continue;
    if (part.finished && !has_file_for_each_attempt) {
      for (Process& process : part.processes) process.attempt += behind;
    }
    // The job went on without it. If it is missed, so is one of the last attempt's ranks.
    part.finished = true;
    part.ending = "exited with status 0";
  }
}

}  // namespace numtrace
