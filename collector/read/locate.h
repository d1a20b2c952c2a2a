#pragma once

#include <filesystem>
#include <vector>

namespace numtrace {

// The files that a name stands for: a trace, its nodes' files, the traces in a folder, or those
// that match a glob. Spools that are to become one of them are collected first. Throws TraceError.
std::vector<std::filesystem::path> locate_trace_files(const std::filesystem::path& name);

}  // namespace numtrace
