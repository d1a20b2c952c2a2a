#pragma once

// From a spool folder to a trace.

#include <chrono>
#include <filesystem>
#include <optional>

#include "store/trace_file.h"

namespace numtrace {

// Waits until the launcher and every traced process on this machine have ended. Returns false if
// `timeout` runs out first.
bool wait_for_launch(const std::filesystem::path& folder,
                     std::optional<std::chrono::milliseconds> timeout);

// Writes the trace of a folder that this process owns, and removes the folder unless its job may
// still be running on another machine. The run that is returned has no tables.
// On failure it throws TraceError and leaves the spools as they were.
Run collect(const std::filesystem::path& folder);

// Waits for the folder's collector, or does its work if it is gone. Returns the run in that case.
// Throws TraceError if the program is still running.
std::optional<Run> finish_collecting(const std::filesystem::path& folder);

// Hands the folder to a process in a session of its own, which collects when the launch has ended.
void collect_in_background(const std::filesystem::path& folder);

}  // namespace numtrace
