#pragma once

// Giving a finished trace its name. No other job's file is ever replaced.

#include <filesystem>
#include <string>
#include <vector>

namespace numtrace {

class NewTrace;

// Returns the trace's path: that of the folder's output and `part`, or a spare one if it is taken.
// A provisional trace gives way to the next one that is made from the same folder.
std::filesystem::path publish_trace(const NewTrace& trace, const std::filesystem::path& folder,
                                    const std::string& part, bool is_provisional);

bool has_provisional_trace(const std::filesystem::path& folder);

// The spare names of later runs that found `name` taken, collected or not. The latest comes last.
std::vector<std::filesystem::path> later_recordings(const std::filesystem::path& name);

}  // namespace numtrace
