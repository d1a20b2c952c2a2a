#include "inject/run/start_collector.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <vector>

#include "inject/run/library_path.h"
#include "util/spawn.h"
#include "util/text.h"

namespace numtrace {
namespace {

// Only the command that was installed with this library is sure to read its spools.
std::string collector_program() {
  return std::filesystem::canonical(library_path()).parent_path().parent_path() / "bin/numtrace";
}

std::vector<std::string> environment_without_injection() {
  auto entries = environment_entries();
  std::erase_if(entries, [](const std::string& entry) {
    return entry.starts_with("LD_PRELOAD=") || entry.starts_with("NUMTRACE_") ||
           entry.starts_with("CUDA_INJECTION64_PATH=") ||
           entry.starts_with("NVTX_INJECTION64_PATH=");
  });
  return entries;
}

void run_collect(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {collector_program(), "collect"});
  const pid_t child = spawn_silently(arguments, environment_without_injection());
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status != 0) {
    throw std::runtime_error("`numtrace collect` failed");
  }
}

}  // namespace

// With --detach the command forks and exits at once, so the program gets no unexpected child.
void start_collector(const std::filesystem::path& spool_folder) {
  run_collect({"--detach", spool_folder});
}

void wait_for_collector(const std::filesystem::path& spool_folder) { run_collect({spool_folder}); }

}  // namespace numtrace
