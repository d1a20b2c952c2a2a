#pragma once

// Whether all ranks of a run are there and ran to their end. Only the last attempt counts.

#include "collector/trace_file.h"

namespace numtrace {

// Each marks the run as unfinished, and says why in its ending, if it finds such a rank.
void note_unfinished_process(Run& run);
void note_missing_rank(Run& run);

}  // namespace numtrace
