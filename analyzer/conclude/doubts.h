#pragma once

#include <vector>

#include "analyzer/conclude/unit_result.h"
#include "store/trace_file.h"

namespace numtrace {

// What one run's recording misses.
void doubt_recording(const Run& run, size_t side, Result& result);

// Fills in a result's doubts and remarks: all that was not recorded, compared or seen.
void add_doubts(const Both<const Run*>& runs, const std::vector<UnitResult>& units,
                double min_coverage, Result& result);

}  // namespace numtrace
