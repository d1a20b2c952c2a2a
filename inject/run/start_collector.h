#pragma once

#include <filesystem>

namespace numtrace {

// Starts `numtrace collect` in a session of its own, where it waits for the launch to end.
// Throws std::runtime_error.
void start_collector(const std::filesystem::path& spool_folder);

}  // namespace numtrace
