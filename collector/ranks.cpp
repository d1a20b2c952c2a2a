#include "collector/ranks.h"

#include <algorithm>
#include <set>
#include <stdexcept>
#include <string>

#include "collector/manifest.h"
#include "trace/number_set.h"
#include "trace/spool/folder.h"

namespace numtrace {
namespace {

NumberSet selected_ranks(const Process& process) {
  try {
    return NumberSet::parse(manifest_text(process.manifest, "option.ranks"));
  } catch (const std::invalid_argument&) {
    return {};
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

void note_missing_rank(Run& run) {
  if (run.processes.empty()) return;
  const Process& last = run.processes.back();
  std::set<uint32_t> present;
  for (const Process& process : run.processes) present.insert(process.rank);
  constexpr uint32_t kMostRanks = 1U << 20U;
  const uint32_t world_size = std::min(manifest_number(last.manifest, kWorldSizeKey), kMostRanks);
  const NumberSet selected = selected_ranks(last);
  for (uint32_t rank = 0; rank < world_size; ++rank) {
    if (!selected.contains(rank) || present.contains(rank)) continue;
    run.finished = false;
    run.ending =
        "left no record of rank " + std::to_string(rank) + " of " + std::to_string(world_size);
    return;
  }
}

}  // namespace numtrace
