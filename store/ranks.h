#pragma once

// Whether all ranks of a run are there and ran to their end. Only the last attempt counts.

#include <optional>

#include "store/trace_file.h"

namespace numtrace {

// The first rank that was to be recorded and is not there.
std::optional<uint32_t> missing_rank(const Run& run);

// Each marks the run as unfinished, and says why in its ending, if it finds such a rank.
void note_unfinished_process(Run& run);
void note_missing_rank(Run& run);

// Takes the files of one job. Each node has numbered its own attempts, and this makes the last ones
// agree. Throws TraceError if the files come from different jobs.
void reconcile_parts(std::vector<Run>& parts, const std::vector<std::filesystem::path>& files);

}  // namespace numtrace
