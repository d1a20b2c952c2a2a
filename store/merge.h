#pragma once

#include <filesystem>
#include <vector>

#include "store/trace_file.h"

namespace numtrace {

// Copies the parts of one run, each named as for open_trace, into one file. Throws TraceError.
Run merge_traces(const std::vector<std::filesystem::path>& parts,
                 const std::filesystem::path& output, bool replace);

}  // namespace numtrace
