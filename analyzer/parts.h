#pragma once

// A comparison spread over the tasks of a job, which hand in their parts through a shared folder.

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/conclude/unit_result.h"
#include "store/trace_file.h"

namespace numtrace {

struct Share {
  size_t task = 0;
  size_t tasks = 1;
  std::filesystem::path folder;
  std::string options;  // All that can change a result, besides the two traces.
  // How much later than task 0 the others may start.
  std::chrono::milliseconds patience = std::chrono::seconds(30);
};

// Changes when a trace is recorded again.
std::string identity_of(const Run& run);

// The name says what was compared and how, so a part that another job left is either right or
// unused.
std::filesystem::path part_path(const Share& share, size_t task, const Both<const Run*>& runs);

// These throw std::runtime_error.
void hand_in_part(const std::filesystem::path& path, const std::vector<UnitResult>& results);
// Deletes the file. Nothing if it is not there by the deadline.
std::optional<std::vector<UnitResult>> take_part(const std::filesystem::path& path,
                                                 std::chrono::steady_clock::time_point deadline);

}  // namespace numtrace
