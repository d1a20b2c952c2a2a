#pragma once

// Traces that are still spools when somebody asks for them.

#include <filesystem>
#include <vector>

namespace numtrace {

// Collects the spools that are to become the trace `name`, or waits for the collector that is at
// work on them, and returns the trace's files. Besides what locate_trace_files takes, `name` may be
// a spool folder. Throws TraceError.
std::vector<std::filesystem::path> collect_and_locate(const std::filesystem::path& name);

}  // namespace numtrace
