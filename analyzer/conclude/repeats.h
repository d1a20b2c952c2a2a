#pragma once

#include <vector>

#include "analyzer/result.h"

namespace numtrace {

// Whether `later` is the same fault, at another place or time.
bool is_same_fault(const Finding& known, const Finding& later);

// Adds a finding, or folds it into an earlier one that it repeats.
void fold_finding(std::vector<Finding>& findings, Finding finding);

}  // namespace numtrace
