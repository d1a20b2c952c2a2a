#include "cli/doctor/probe.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "util/file.h"
#include "util/spawn.h"
#include "util/text.h"

namespace numtrace::doctor {
namespace {

// Importing torch from a cold network file system takes minutes.
constexpr unsigned kProbeSeconds = 600;
constexpr int kCannotRun = 127;

[[noreturn]] void run_in_child(const std::function<int()>& work, const Variables& variables,
                               int output) {
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  for (const std::string& entry : environment_entries()) {
    if (entry.starts_with("NUMTRACE_")) unsetenv(entry.substr(0, entry.find('=')).c_str());
  }
  for (const auto& [name, value] : variables) {
    value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
  }
  alarm(kProbeSeconds);
  int status = 1;
  try {
    status = work();
  } catch (const std::exception& error) {
    std::puts(error.what());
  }
  std::fflush(stdout);
  _exit(status);
}

}  // namespace

std::string Probe::after(std::string_view marker) const {
  const size_t found = output.find(marker);
  if (found == std::string::npos) return {};
  const size_t begin = found + marker.size();
  return output.substr(begin, output.find('\n', begin) - begin);
}

std::string Probe::cause() const {
  if (status == kSignalStatus + SIGALRM) return "it hung";
  if (status > kSignalStatus)
    return "it was killed by signal " + std::to_string(status - kSignalStatus);
  if (std::string error = after("error: "); !error.empty()) return error;
  const std::string_view last_line = split(trim(output), '\n').back();
  return last_line.empty() ? "it exited with status " + std::to_string(status)
                           : std::string(last_line);
}

Probe probe(const std::function<int()>& work, const Variables& variables) {
  // Not a pipe: something that the child leaves running could hold that open.
  const int output = memfd_create("probe", MFD_CLOEXEC);
  std::fflush(stdout);
  const pid_t child = output < 0 ? -1 : fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a check");
  if (child == 0) run_in_child(work, variables, output);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  Probe result{shell_status(status), read_file("/proc/self/fd/" + std::to_string(output))};
  close(output);
  return result;
}

Probe probe_command(const std::vector<std::string>& command, const Variables& variables) {
  const auto run = [&] {
    execute(command, environment_entries());
    std::puts(error_text(errno).c_str());
    return kCannotRun;
  };
  return probe(run, variables);
}

std::string find_program(const std::string& name, const std::string& search_path) {
  const auto can_run = [](const std::filesystem::path& path) {
    std::error_code unreadable;
    return std::filesystem::is_regular_file(path, unreadable) && access(path.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string::npos) return can_run(name) ? name : "";
  for (const std::string_view folder : split(search_path, ':')) {
    const auto path = std::filesystem::path(folder.empty() ? "." : folder) / name;
    if (can_run(path)) return path;
  }
  return {};
}

}  // namespace numtrace::doctor
