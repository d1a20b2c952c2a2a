#pragma once

#include <filesystem>
#include <vector>

namespace numtrace {

// The files that a name stands for: a trace, its parts, the traces in a folder, or those
// that match a glob. Spools that are to become one of them are collected first. Throws TraceError.
std::vector<std::filesystem::path> locate_trace_files(const std::filesystem::path& name);

// The names of later runs that were to have this one, and found it taken. The latest comes last.
std::vector<std::filesystem::path> later_recordings(const std::filesystem::path& name);

}  // namespace numtrace
