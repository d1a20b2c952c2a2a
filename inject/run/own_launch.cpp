#include "inject/run/own_launch.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <vector>

#include "inject/run/launch.h"
#include "inject/run/run.h"
#include "inject/run/start_collector.h"
#include "trace/rerun_plan.h"
#include "trace/spool/reader.h"
#include "util/text.h"

namespace numtrace {
namespace {

// A worker that records nothing for this long counts as idle.
constexpr std::chrono::milliseconds kIdleTime{50};

struct RunningSpool {
  std::filesystem::path path;
  SpoolState state;
};

std::vector<RunningSpool> others_running(const std::filesystem::path& folder) {
  std::vector<RunningSpool> running;
  for (const auto& path : list_process_spools(folder)) {
    try {
      const SpoolState state = SpoolReader(path).state();
      if (state.process.pid == getpid() || liveness(state.process) != Liveness::running) continue;
      running.push_back({path, state});
    } catch (const SpoolError&) {
      continue;  // Collecting reports it.
    }
  }
  return running;
}

void finish_launch(int status, void* /*argument*/) {
  try {
    if (!environment_variable(kSpoolVariable).empty()) return;  // `record` does this.
    const auto folder = folder_of_launch(describe_self());
    if (folder.empty()) return;
    note_ending(folder / kRunSpoolName, {EndingKind::exited, status & 0xff});
    if (!others_running(folder).empty()) return;  // They may be waiting for us to exit.
    std::signal(SIGCHLD, SIG_DFL);  // The program's handler may use freed data by now.
    wait_for_collector(folder);
  } catch (const std::exception&) {
    // The spools stay, and whoever opens the trace collects them.
  }
}

// Whether `pid` descends from this process, and it or an ancestor on the way gets the signal.
// Workers usually die with their parent.
bool signal_reaches_worker(int64_t target, int64_t pid) {
  bool is_reached = false;
  for (; pid > 0 && pid != getpid(); pid = parent_process(pid)) {
    is_reached |= target < 0 ? getpgid(static_cast<pid_t>(pid)) == -target : pid == target;
  }
  return is_reached && pid == getpid();
}

}  // namespace

void finish_launch_at_exit() { on_exit(finish_launch, nullptr); }

void note_signal_to(int64_t target, int64_t number) {
  if (number != SIGKILL && number != SIGTERM && number != SIGINT && number != SIGHUP) return;
  try {
    const auto folder = folder_of_launch(describe_launch(placement_from_environment()));
    if (folder.empty()) return;
    auto workers = others_running(folder);
    std::erase_if(workers, [&](const RunningSpool& worker) {
      return !signal_reaches_worker(target, worker.state.process.pid);
    });
    if (!workers.empty()) std::this_thread::sleep_for(kIdleTime);
    for (auto& [path, before] : workers) {
      if (SpoolReader(path).state().written != before.written) continue;
      if (liveness(before.process) != Liveness::running) continue;
      close(open(path.replace_extension(kStoppedExtension).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC,
                 0666));
    }
  } catch (const std::runtime_error&) {
    // Then the worker counts as crashed, and the run is not called a match.
  }
}

void refuse_unconfined_rerun() {
  if (environment_variable(kPlanVariable).empty() || access(kSandboxMarker, F_OK) == 0) return;
  warn(
      "this rerun was not started by prove itself, so it could change your files; start prove "
      "where the program runs");
  _exit(2);
}

}  // namespace numtrace
