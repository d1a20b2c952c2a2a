#include "prover/sandbox/sandbox.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <future>
#include <set>
#include <stdexcept>
#include <system_error>

#include "prover/sandbox/redirector.h"
#include "trace/rerun_plan.h"
#include "util/spawn.h"
#include "util/text.h"

namespace numtrace {
namespace {

constexpr long kTraceOptions = PTRACE_O_EXITKILL | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD |
                               PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                               PTRACE_O_TRACEEXEC;
constexpr int kCallEnded = SIGTRAP | 0x80;

std::atomic<pid_t> running_program = 0;
std::atomic<int> interruption = 0;

// Puts off the signals that end us until the program is dead and its copies are removed.
class DeferredInterruption {
 public:
  DeferredInterruption() {
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
      const auto before = std::signal(number, on_signal);
      if (before == SIG_IGN) std::signal(number, SIG_IGN);
      handlers_.emplace_back(number, before);
    }
  }
  ~DeferredInterruption() {
    for (const auto& [number, handler] : handlers_) std::signal(number, handler);
    if (const int number = interruption.exchange(0)) std::raise(number);
  }
  DeferredInterruption(const DeferredInterruption&) = delete;
  DeferredInterruption& operator=(const DeferredInterruption&) = delete;

 private:
  static void on_signal(int number) {
    interruption = number;
    if (const pid_t program = running_program) kill(program, SIGKILL);
  }

  std::vector<std::pair<int, sighandler_t>> handlers_;
};

struct StartFailure {
  int error = 0;
  bool is_confined = false;
};

[[noreturn]] void refuse_to_run(const std::string& missing, int error) {
  throw std::runtime_error("nothing was run: keeping a rerun from changing your files takes " +
                           missing + ", which this system refuses (" + error_text(error) + ")");
}

bool set_streams(const std::filesystem::path& log) {
  return dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
         dup2(open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), STDOUT_FILENO) >=
             0 &&
         dup2(STDOUT_FILENO, STDERR_FILENO) >= 0;
}

bool confine_self() {
  std::vector<sock_filter> filter = sandbox::call_filter();
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  const rlimit no_core_file{0, 0};
  return setrlimit(RLIMIT_CORE, &no_core_file) == 0 &&
         prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0 &&
         access(kSandboxMarker, F_OK) == 0;  // Proves that this kernel takes our paths.
}

[[noreturn]] void become_program(const SandboxedProgram& program, int tracer) {
  StartFailure failure;
  char is_traced = 0;
  if (TEMP_FAILURE_RETRY(read(tracer, &is_traced, 1)) != 1) _exit(1);
  // One that is open for writing would lead out of the sandbox.
  for (const int descriptor : open_descriptors()) {
    if (descriptor > STDERR_FILENO) fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  }
  const bool is_set_up = set_streams(program.log) &&
                         (program.directory.empty() || chdir(program.directory.c_str()) == 0);
  failure.is_confined = !is_set_up || confine_self();
  if (is_set_up && failure.is_confined) execute(program.words, program.environment);
  failure.error = errno;
  send(tracer, &failure, sizeof failure, MSG_NOSIGNAL);
  _exit(1);
}

void resume(pid_t thread, int status, sandbox::Redirector& redirector) {
  const int event = status >> 16;
  const int number = WSTOPSIG(status);
  auto request = PTRACE_CONT;
  long passed_on = 0;
  if (event == PTRACE_EVENT_SECCOMP) {
    if (redirector.begin_call(thread)) request = PTRACE_SYSCALL;
  } else if (number == kCallEnded) {
    redirector.end_call(thread);
  } else if (event == PTRACE_EVENT_STOP && number != SIGTRAP) {
    request = PTRACE_LISTEN;  // Ctrl-Z, for one.
  } else if (event == PTRACE_EVENT_EXEC) {
    redirector.forget(thread);
  } else if (event == 0) {
    passed_on = number;
  }
  ptrace(request, thread, nullptr, passed_on);
}

// Returns the program's wait status once no thread is left.
int serve(pid_t program, sandbox::Redirector& redirector) {
  std::set<pid_t> threads;
  std::optional<int> ending;
  int status = 0;
  for (pid_t thread = 0;
       (thread = TEMP_FAILURE_RETRY(waitpid(-1, &status, __WALL | __WNOTHREAD))) > 0;) {
    if (WIFSTOPPED(status)) {
      threads.insert(thread);
      unsigned long former = 0;  // A thread that calls exec takes over the first one's number.
      if (status >> 16 == PTRACE_EVENT_EXEC) ptrace(PTRACE_GETEVENTMSG, thread, nullptr, &former);
      if (static_cast<pid_t>(former) != thread) threads.erase(static_cast<pid_t>(former));
      if (ending) kill(thread, SIGKILL);
      resume(thread, status, redirector);
      continue;
    }
    threads.erase(thread);
    redirector.forget(thread);
    if (thread != program || ending) continue;
    ending = status;
    running_program = 0;
    for (const pid_t left_behind : threads) kill(left_behind, SIGKILL);
  }
  return ending.value_or(status);
}

int trace_program(const SandboxedProgram& program, sandbox::Redirector& redirector) {
  std::array<int, 2> ends{};
  const bool connected = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0;
  const pid_t child = connected ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot fork");
  close(ends[child == 0 ? 0 : 1]);
  if (child == 0) become_program(program, ends[1]);

  running_program = child;
  const int refusal = ptrace(PTRACE_SEIZE, child, nullptr, kTraceOptions) == 0 ? 0 : errno;
  if (refusal == 0 && interruption == 0) send(ends[0], "", 1, MSG_NOSIGNAL);
  shutdown(ends[0], SHUT_WR);
  const int status = serve(child, redirector);
  StartFailure failure;
  const bool has_failed = recv(ends[0], &failure, sizeof failure, MSG_DONTWAIT) == sizeof failure;
  close(ends[0]);
  if (refusal != 0) refuse_to_run("ptrace", refusal);
  if (has_failed && !failure.is_confined) refuse_to_run("seccomp", failure.error);
  if (has_failed) {
    throw std::system_error(failure.error, std::generic_category(),
                            "cannot run " + program.words.front());
  }
  return shell_status(status);
}

}  // namespace

int run_sandboxed(const SandboxedProgram& program, const std::filesystem::path& writable_folder) {
  std::signal(SIGCHLD, SIG_DFL);  // Were it ignored, there would be no exit status to wait for.
  const DeferredInterruption deferred;
  sandbox::Redirector redirector(std::filesystem::canonical(writable_folder));
  // A thread of its own has no other children to wait for.
  return std::async(std::launch::async, [&] { return trace_program(program, redirector); }).get();
}

}  // namespace numtrace
