#pragma once

#include <vector>

#include "analyzer/conclude.h"

namespace numtrace {

// What one run's recording misses. `name` is how sentences refer to the run.
void doubt_recording(const Run& run, const std::string& name, Result& result);

// Fills in a result's doubts and remarks: all that was not recorded, compared or seen.
void add_doubts(const Both<const Run*>& runs, const std::vector<ProcessComparison>& parts,
                double min_coverage, Result& result);

}  // namespace numtrace
