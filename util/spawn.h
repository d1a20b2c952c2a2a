#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace numtrace {

// In both, a program is looked up on PATH, and the environment's entries are NAME=value.

// Starts a program with no signal blocked and /dev/null for its streams. Throws std::system_error.
pid_t spawn_silently(const std::vector<std::string>& command,
                     const std::vector<std::string>& environment);

// Becomes the program. As in a shell, it may be a script without a #! line. Returns on failure,
// with errno set.
void execute(const std::vector<std::string>& command, const std::vector<std::string>& environment);

// The result of waitpid() as a shell gives it: the exit status, or kSignalStatus plus the signal.
inline constexpr int kSignalStatus = 128;
int shell_status(int wait_status);

std::vector<int> open_descriptors();

}  // namespace numtrace
