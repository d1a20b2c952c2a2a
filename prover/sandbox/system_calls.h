#pragma once

// The system calls of x86-64 Linux that name a file or can change one that is open for reading.

#include <linux/filter.h>

#include <array>
#include <cstdint>
#include <vector>

#include "prover/sandbox/overlay.h"

namespace numtrace::sandbox {

using CallArguments = std::array<uint64_t, 6>;
inline constexpr int kAbsent = -1;

// The numbers are positions among a call's arguments.
struct FileArgument {
  int descriptor = kAbsent;  // The file itself, or the folder in which a relative path starts.
  int path = kAbsent;
  Use use = Use::look;
  bool follow = true;
  bool may_be_empty = false;  // Then the descriptor is meant.
  bool is_socket_address = false;
};

std::vector<FileArgument> files_of_call(long number, const CallArguments& arguments);

// For seccomp. It hands these calls to the tracer, and refuses those that would get around it.
std::vector<sock_filter> call_filter();

}  // namespace numtrace::sandbox
