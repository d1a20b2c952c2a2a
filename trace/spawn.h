#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace numtrace {

struct SpawnOptions {
  bool silent = false;  // Standard input, output and error are /dev/null.
  std::string log{};    // If set, it takes output and error, and there is no input.
};

// Starts a program, looked up on PATH, with no shell and no signal blocked. The environment's
// entries are NAME=value. Throws std::system_error.
pid_t spawn(const std::vector<std::string>& command, const std::vector<std::string>& environment,
            const SpawnOptions& options = {});

}  // namespace numtrace
