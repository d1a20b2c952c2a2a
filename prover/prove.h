#pragma once

#include <cstddef>

#include "analyzer/result.h"
#include "prover/rerunner.h"

namespace numtrace {

// Puts one of the findings to the test, and then whatever remains once it is replaced. Adds the
// proofs to `result`, with any finding that had been hidden. False if a run does not repeat itself.
bool prove(Rerunner& rerunner, Result& result, size_t first_finding);

}  // namespace numtrace
