#pragma once

#include <vector>

#include "analyzer/correspond/plan.h"
#include "analyzer/doubt.h"

namespace numtrace {

// For trainings whose kernels cannot be paired: where the loss, a gradient and a weight first
// differ, with parameters known by their names. Nothing if the runs make no update.
std::vector<remark::ByName> compare_by_name(const Sources& sources, const Both<size_t>& processes,
                                            uint32_t window_ops);

}  // namespace numtrace
