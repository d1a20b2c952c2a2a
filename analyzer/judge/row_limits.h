#pragma once

#include <vector>

#include "analyzer/judge/check.h"
#include "analyzer/models/row_propagation.h"

namespace numtrace {

// Fails the checks whose rows are further apart than `expected`, which has an entry for each check.
// `flow` is run B's.
void hold_rows_to_limits(Checks& checks, const std::vector<RowError>& expected,
                         const RowPropagation& flow);

}  // namespace numtrace
