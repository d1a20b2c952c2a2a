#pragma once

#include <filesystem>
#include <vector>

#include "store/trace_file.h"

namespace numtrace {

// Copies the files of one run into one. Throws TraceError.
Run merge_traces(const std::vector<std::filesystem::path>& files,
                 const std::filesystem::path& output, bool replace);

}  // namespace numtrace
