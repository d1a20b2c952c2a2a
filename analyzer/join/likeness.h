#pragma once

#include "analyzer/correspond/plan.h"

namespace numtrace {

// How the first calls of a model differ between two processes.
enum class Batching : uint8_t { same, other_lengths, other };

Batching compare_batching(const Sources& sources, const Both<size_t>& processes);

}  // namespace numtrace
