#pragma once

#include <vector>

#include "analyzer/conclude/unit_result.h"
#include "store/trace_file.h"

namespace numtrace {

// The findings and totals of all units, without a verdict.
Result gather_results(const Both<const Run*>& runs, std::vector<UnitResult>& units);

Verdict verdict_for(const Result& result, bool bits_differ);

// Brings the units together and gives the verdict.
Result conclude(const Both<const Run*>& runs, std::vector<UnitResult>& units, double min_coverage);

}  // namespace numtrace
