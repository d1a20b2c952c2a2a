#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "store/trace_file.h"

namespace numtrace {

// The files that a name stands for: a trace, its parts, the traces in a folder, or those that match
// a glob. Throws TraceError.
std::vector<std::filesystem::path> locate_trace_files(const std::filesystem::path& name);

// Opens these files as one run, which reports call `name`.
std::unique_ptr<TraceSource> open_trace(const std::filesystem::path& name,
                                        const std::vector<std::filesystem::path>& files);

}  // namespace numtrace
