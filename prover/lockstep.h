#pragma once

#include "analyzer/result.h"
#include "prover/rerunner.h"

namespace numtrace {

// Runs B with each tensor replaced by A's as soon as it is recorded, and compares that run with A.
// No error is passed on, so each that shows is a kernel's own.
Result run_in_lockstep(Rerunner& rerunner, const Result& recorded);

}  // namespace numtrace
