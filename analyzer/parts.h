#pragma once

// A comparison spread over the tasks of a job, which hand in their parts through a shared folder.

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

namespace numtrace {

struct ProcessComparison;

struct Share {
  size_t task = 0;
  size_t tasks = 1;
  std::filesystem::path folder;
  std::string job;  // Keeps the parts of different jobs apart.

  [[nodiscard]] bool includes(size_t comparison) const { return comparison % tasks == task; }
};

// Saves this task's comparisons for task 0. Throws std::runtime_error.
void hand_in_part(const Share& share, const std::vector<ProcessComparison>& comparisons);

// Waits for every other task's part, moves it into `comparisons` and deletes its file.
void gather_parts(const Share& share, std::vector<ProcessComparison>& comparisons);

}  // namespace numtrace
