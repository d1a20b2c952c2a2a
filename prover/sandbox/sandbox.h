#pragma once

// Runs a program so that it changes no file outside one folder, and does not notice.
//
// Containers forbid mounts and user namespaces, but allow seccomp and ptrace. So a filter stops
// each system call that names a file, and its path is replaced by that of a private copy. Should
// the tracer die, so does the program. This guards against what programs do, not against an
// attacker.

#include <filesystem>
#include <string>
#include <vector>

namespace numtrace {

struct SandboxedProgram {
  std::vector<std::string> words;
  std::vector<std::string> environment;  // As NAME=value.
  std::filesystem::path directory;
  std::filesystem::path log;  // Takes its output and errors. It has no input.
};

// Returns the exit status as a shell gives it. Processes that the program leaves behind are killed.
// Throws std::system_error if it cannot be started, and std::runtime_error if it cannot be
// confined.
int run_sandboxed(const SandboxedProgram& program, const std::filesystem::path& writable_folder);

}  // namespace numtrace
