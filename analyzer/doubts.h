#pragma once

#include <vector>

#include "analyzer/conclude.h"

namespace numtrace {

// Fills in a result's doubts and remarks: all that was not recorded, compared or seen.
void add_doubts(const Both<const Run*>& runs, const std::vector<ProcessComparison>& parts,
                double min_coverage, Result& result);

}  // namespace numtrace
