#pragma once

#include "analyzer/result.h"
#include "store/trace_file.h"

namespace numtrace {

// Holds each rank of one run against the first, and finds the tensors that a collective made equal
// and that are not. The first rank is the result's A.
Result compare_ranks(TraceSource& trace);

}  // namespace numtrace
