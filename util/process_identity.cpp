#include "util/process_identity.h"

#include <unistd.h>

#include <array>
#include <filesystem>

#include "util/file.h"
#include "util/text.h"

namespace numtrace {
namespace {

struct ProcessStatus {
  bool running = false;
  int64_t parent = 0;
  uint64_t start_ticks = 0;
};

ProcessStatus process_status(int64_t pid) {
  const std::string text = read_process_file(pid, "stat");
  const size_t name_end = text.rfind(") ");  // The name itself may hold spaces and brackets.
  if (name_end == std::string::npos) return {};
  const auto fields = split(std::string_view(text).substr(name_end + 2), ' ');
  constexpr size_t kThreads = 17;
  constexpr size_t kStartTime = 19;
  if (fields.size() <= kStartTime) return {};
  // A process whose main thread has left looks like a zombie while its other threads go on.
  const bool dead = (fields[0] == "Z" || fields[0] == "X") && fields[kThreads] == "1";
  return {!dead, static_cast<int64_t>(parse_unsigned(fields[1]).value_or(0)),
          parse_unsigned(fields[kStartTime]).value_or(0)};
}

}  // namespace

ProcessIdentity identify_process(int64_t pid) {
  std::error_code ignored;
  const auto pid_namespace = std::filesystem::read_symlink("/proc/self/ns/pid", ignored);
  return {.machine = hash_text(host_name() + pid_namespace.string()),
          .boot = hash_text(try_read_file("/proc/sys/kernel/random/boot_id").value_or("")),
          .start_ticks = process_status(pid).start_ticks,
          .pid = pid};
}

Liveness liveness(const ProcessIdentity& process) {
  const ProcessIdentity now = identify_process(process.pid);
  if (now.machine != process.machine) return Liveness::elsewhere;
  return now == process && process_status(process.pid).running ? Liveness::running : Liveness::gone;
}

int64_t parent_process(int64_t pid) { return process_status(pid).parent; }

std::string read_process_file(int64_t pid, std::string_view name) {
  return try_read_file("/proc/" + std::to_string(pid) + "/" + std::string(name)).value_or("");
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace numtrace
