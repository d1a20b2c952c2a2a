#pragma once

#include <filesystem>

#include "analyzer/result.h"
#include "prover/replay.h"
#include "prover/rerunner.h"

namespace numtrace {

// Compares both runs' results with a replay in float64, and leaves a reproducer in `folder`. The
// reruns must have saved the replays' tensors, from the same inputs as far as that is possible.
void check_against_float64(Rerunner& rerunner, const Finding& finding, const Both<Replay>& replays,
                           Both<const Rerun*> reruns, const std::filesystem::path& folder,
                           Proof& proof);

}  // namespace numtrace
