#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "store/trace_file.h"

namespace numtrace {

// How to start a run again.
struct Command {
  std::vector<std::string> words;
  std::filesystem::path directory;
  // Changes to our own environment; an empty value unsets.
  std::map<std::string, std::string> variables;

  // As NAME=value.
  [[nodiscard]] std::vector<std::string> environment() const;
  // For the user to approve: all that is taken from the trace, as a shell would spell it.
  [[nodiscard]] std::string description() const;
};

// Throws std::runtime_error if the trace does not hold all of it. `flag` is named as the way out.
Command recorded_command(const Run& run, const std::string& flag);

// Runs it to its end, with its output in `log`. It changes no file outside the proof's folder.
// Returns the exit status as a shell gives it.
int run_logged(const Command& command, const std::filesystem::path& log,
               const std::filesystem::path& proof_folder);

// The last line of a log that is not numtrace's own.
std::string last_log_line(const std::filesystem::path& log);

// The value of `key` in the manifests of all processes with operators. Empty if they disagree.
std::string common_manifest_value(const Run& run, const std::string& key);

}  // namespace numtrace
