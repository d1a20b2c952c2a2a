#include "collector/collect.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include "collector/launch_spools.h"
#include "collector/ownership.h"
#include "collector/process_writer.h"
#include "collector/publish.h"
#include "store/hdf5/objects.h"
#include "store/write/new_trace.h"
#include "trace/spool/folder.h"
#include "util/progress.h"
#include "util/spawn.h"

namespace numtrace {
namespace {

namespace fs = std::filesystem;
using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr std::string_view kPartialExtension = ".partial";

// How long a program may take to leave after whoever wants its trace thought it had ended.
constexpr std::chrono::seconds kExitGrace{10};

// Nothing if the spool cannot be read. collect() reports that later.
std::optional<SpoolState> state_of(const fs::path& spool) {
  try {
    return SpoolReader(spool).state();
  } catch (const SpoolError&) {
    return std::nullopt;
  }
}

// A launcher that has noted its ending is only waiting for the trace.
bool is_still_running(const ProcessIdentity& process, const fs::path& folder) {
  if (process.pid == getpid() || liveness(process) != Liveness::running) return false;
  const auto launch = state_of(folder / kRunSpoolName);
  return !launch || launch->process != process || !launch->ending.is_known();
}

std::optional<ProcessIdentity> running_process(const fs::path& folder) {
  auto spools = list_process_spools(folder);
  spools.insert(spools.begin(), folder / kRunSpoolName);
  for (const auto& path : spools) {
    const auto state = state_of(path);
    if (state && is_still_running(state->process, folder)) return state->process;
  }
  return std::nullopt;
}

bool is_launched_here(const fs::path& folder) {
  const auto launch = state_of(folder / kRunSpoolName);
  return !launch || liveness(launch->process) != Liveness::elsewhere;
}

bool is_being_written(const fs::path& folder) {
  std::error_code removed;
  return std::ranges::any_of(
             fs::directory_iterator(folder, removed),
             [](const auto& entry) { return entry.path().extension() == kPartialExtension; }) ||
         removed;
}

std::vector<Process> write_processes(const fs::path& folder, const LaunchSpools& spools,
                                     const NewTrace& trace) {
  uint64_t bytes = 0;
  for (const auto& spool : spools.processes) bytes += spool.state.written;
  Progress progress("writing the trace", kPassesOverSpool * bytes);
  std::vector<Process> processes;
  for (const auto& spool : spools.processes) {
    const auto group = hdf5::create_group(trace.processes(), std::to_string(processes.size()));
    processes.push_back(write_process(group, spool, [&](uint64_t read) {
      progress.advance(read);
      heartbeat(folder);
    }));
  }
  return processes;
}

// Renamed first, so that a collector killed halfway leaves nothing that looks collectable.
void remove_spool_folder(const fs::path& folder) {
  const fs::path renamed = folder.string() + ".done";
  std::error_code error;
  fs::rename(folder, renamed, error);
  fs::remove_all(error ? folder : renamed, error);
}

[[noreturn]] void run_in_background(const fs::path& folder, int tell_parent) {
  try {
    setsid();
    const bool owned = claim_spool_folder(folder, true);
    close(tell_parent);
    // Whoever reads the program's output waits until every copy of its pipes is closed.
    for (const int descriptor : open_descriptors()) close(descriptor);
    for (int stream = 0; stream <= STDERR_FILENO; ++stream) open("/dev/null", O_RDWR);
    if (owned && wait_for_launch(folder, std::nullopt)) collect(folder);
    _exit(0);
  } catch (const std::exception&) {
    _exit(1);  // The spools stay, and whoever opens the trace meets the same error.
  }
}

}  // namespace

bool wait_for_launch(const fs::path& folder, std::optional<milliseconds> timeout) {
  if (!fs::exists(folder)) return false;
  const auto start = steady_clock::now();
  while (const auto process = running_process(folder)) {
    while (is_still_running(*process, folder)) {
      if (timeout && steady_clock::now() - start > *timeout) return false;
      if (!fs::exists(folder)) return false;
      heartbeat_and_check_disk(folder);
      std::this_thread::sleep_for(milliseconds(100));
    }
  }
  return true;
}

Run collect(const fs::path& folder) {
  try {
    for (const auto& entry : fs::directory_iterator(folder)) {
      if (entry.path().extension() == kPartialExtension) fs::remove(entry);
    }
    Run run;
    const LaunchSpools spools = read_launch_spools(folder);
    {
      NewTrace trace(folder / (std::to_string(getpid()) + std::string(kPartialExtension)));
      run = describe_run(spools, write_processes(folder, spools, trace));
      trace.finish(run);
      run.path = publish_trace(trace, folder, part_of_job(spools, run), spools.may_still_run);
    }
    if (!spools.may_still_run) remove_spool_folder(folder);
    return run;
  } catch (const std::runtime_error& error) {
    throw TraceError("cannot write " + output_of_spool_folder(folder).string() + " (" +
                     error.what() + "); the spools stay in " + folder.string());
  }
}

std::optional<Run> finish_collecting(const fs::path& folder) {
  const auto still_running = [&] {
    return TraceError(output_of_spool_folder(folder).string() + " is still being recorded");
  };
  auto deadline = steady_clock::now() + kExitGrace;
  if (!is_launched_here(folder)) deadline += kHeartbeatTimeout;
  const auto tell_at = steady_clock::now() + std::chrono::seconds(2);
  for (bool told = false; fs::exists(folder);) {
    if (!told && steady_clock::now() > tell_at && isatty(STDERR_FILENO) != 0) {
      std::fputs("numtrace: waiting for the collector\n", stderr);
      told = true;
    }
    if (claim_spool_folder(folder)) {
      if (!wait_for_launch(folder, kExitGrace)) throw still_running();
      return collect(folder);
    }
    if (is_being_written(folder)) deadline = std::max(deadline, steady_clock::now() + kExitGrace);
    if (steady_clock::now() > deadline) throw still_running();
    std::this_thread::sleep_for(milliseconds(20));
  }
  return std::nullopt;
}

void collect_in_background(const fs::path& folder) {
  std::array<int, 2> claimed{};
  const pid_t child = pipe(claimed.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot fork");
  if (child == 0) run_in_background(folder, claimed[1]);
  close(claimed[1]);
  char nothing = 0;
  std::ignore = TEMP_FAILURE_RETRY(read(claimed[0], &nothing, 1));
  close(claimed[0]);
}

}  // namespace numtrace
