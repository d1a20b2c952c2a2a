#pragma once

#include <filesystem>

#include "analyzer/result.h"
#include "prover/recipe.h"
#include "prover/workshop.h"

namespace numtrace {

// Holds both runs against float64, and leaves a reproducer in `folder`. The reruns have saved what
// the recipes name, with the same inputs as far as that is possible.
void referee(Workshop& workshop, const Finding& finding, const Both<Recipe>& recipes,
             Both<const Rerun*> reruns, const std::filesystem::path& folder, Proof& proof);

}  // namespace numtrace
