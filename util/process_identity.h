#pragma once

// Telling whether a process still runs, without locks: they are not to be trusted on the shared
// file systems of clusters, and forked children inherit them.

#include <cstdint>
#include <string>
#include <string_view>

namespace numtrace {

// Unlike a process id alone, never reused.
struct ProcessIdentity {
  uint64_t machine = 0;  // Stands for the host name and the namespace that `pid` belongs to.
  uint64_t boot = 0;
  uint64_t start_ticks = 0;
  int64_t pid = 0;

  bool operator==(const ProcessIdentity&) const = default;
};

enum class Liveness : uint8_t { running, gone, elsewhere };

ProcessIdentity identify_process(int64_t pid);
Liveness liveness(const ProcessIdentity& process);

// 0 if unknown.
int64_t parent_process(int64_t pid);

// The whole of /proc/<pid>/<name>; empty if the process is gone or is another user's.
std::string read_process_file(int64_t pid, std::string_view name);

std::string host_name();

}  // namespace numtrace
