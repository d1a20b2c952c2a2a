#pragma once

// The traces that the user names on the command line.

#include <memory>
#include <string>
#include <vector>

#include "store/trace_file.h"

namespace numtrace {

// Finishes the trace from its spools if there are any, and opens it. Throws TraceError.
std::unique_ptr<TraceSource> collect_and_open(const std::string& name);

// Throws std::runtime_error if a later run was meant to have one of these traces' names, and is not
// among them. Their spools must have been collected.
void refuse_outdated(const std::vector<std::string>& names);

}  // namespace numtrace
