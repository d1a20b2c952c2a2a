#include "inject/run/start_collector.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <vector>

#include "util/spawn.h"
#include "util/text.h"

namespace numtrace {
namespace {

// The command that was installed with this library, or else the one on PATH.
std::string collector_program() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&start_collector), &library) != 0) {
    std::error_code missing;
    const auto prefix =
        std::filesystem::canonical(library.dli_fname, missing).parent_path().parent_path();
    const auto program = prefix / "bin" / "numtrace";
    if (!missing && access(program.c_str(), X_OK) == 0) return program;
  }
  return "numtrace";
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

// It forks and leaves at once, so that the program is left with no child it does not know.
void start_collector(const std::filesystem::path& spool_folder) {
  run_collect({"--detach", spool_folder});
}

void wait_for_collector(const std::filesystem::path& spool_folder) { run_collect({spool_folder}); }

}  // namespace numtrace
