#pragma once

#include <filesystem>

namespace numtrace {

// Starts `numtrace collect` in a session of its own, where it waits for the launch to end.
// Throws std::runtime_error.
void start_collector(const std::filesystem::path& spool_folder);

// Returns once the trace of a launch that has ended is written. Throws std::runtime_error.
void wait_for_collector(const std::filesystem::path& spool_folder);

}  // namespace numtrace
