#include "cli/child.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <ctime>
#include <system_error>
#include <thread>
#include <tuple>

#include "util/spawn.h"
#include "util/text.h"

namespace numtrace {
namespace {

// Slurm and systemd signal a job's processes one after another.
constexpr std::chrono::milliseconds kJobSignalDelay{50};

// The signals that stop and continue a job must act on us too, or the shell would not notice.
sigset_t all_but_job_control() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int number : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT}) sigdelset(&signals, number);
  return signals;
}

pid_t start_command(const std::vector<std::string>& command, const sigset_t& mask,
                    sighandler_t on_child, const SignalWitness& witness) {
  std::array<int, 2> failure{};
  const pid_t child = pipe2(failure.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot fork");
  int error = 0;
  if (child == 0) {
    std::ignore = witness.take_signals();  // These predate the command, so pass_on() sends them.
    std::signal(SIGCHLD, on_child);
    pthread_sigmask(SIG_SETMASK, &mask, nullptr);
    execute(command, environment_entries());
    error = errno;
    _exit(write(failure[1], &error, sizeof error) > 0 ? 1 : 2);
  }
  close(failure[1]);
  const bool has_failed = TEMP_FAILURE_RETRY(read(failure[0], &error, sizeof error)) > 0;
  close(failure[0]);
  if (has_failed) {
    throw std::system_error(error, std::generic_category(), "cannot run " + command.front());
  }
  return child;
}

// When the command closes a pipe, its other end must see that.
void release_descriptors(const std::vector<int>& descriptors) {
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  for (const int descriptor : descriptors) {
    if (descriptor != STDERR_FILENO) dup2(nothing, descriptor);
  }
  close(nothing);
}

}  // namespace

Child::Child(const std::vector<std::string>& command) : awaited_(all_but_job_control()) {
  const std::vector<int> inherited = open_descriptors();
  // Were it ignored, there would be no exit status to wait for.
  const sighandler_t on_child = std::signal(SIGCHLD, SIG_DFL);
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, &awaited_, &mask);
  witness_.emplace(awaited_, command);
  pid_ = start_command(command, mask, on_child, *witness_);
  release_descriptors(inherited);
}

Child::~Child() {
  witness_.reset();
  take_pending(awaited_);
  sigset_t stopping;
  sigemptyset(&stopping);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) sigaddset(&stopping, number);
  pthread_sigmask(SIG_UNBLOCK, &stopping, nullptr);
}

void Child::pass_on(const siginfo_t& signal) const {
  // Our own failed writes raise signals too, and the command may signal its parent.
  const bool is_for_command = signal.si_signo != 0 && signal.si_signo != SIGCHLD &&
                              signal.si_pid != getpid() && signal.si_pid != pid_;
  if (is_for_command) std::this_thread::sleep_for(kJobSignalDelay);
  sigset_t received = witness_->take_signals();
  // A command in another process group misses the signals that were sent to ours.
  if (getpgid(pid_) != getpgrp()) sigemptyset(&received);
  take_pending(received);
  if (is_for_command && sigismember(&received, signal.si_signo) == 0) kill(pid_, signal.si_signo);
}

Ending Child::wait(std::chrono::seconds interval, const std::function<void()>& on_tick) {
  const timespec timeout{interval.count(), 0};
  int status = 0;
  while (waitpid(pid_, &status, WNOHANG) == 0) {
    siginfo_t signal{};
    sigtimedwait(&awaited_, &signal, &timeout);
    pass_on(signal);
    on_tick();
  }
  if (WIFSIGNALED(status)) return {EndingKind::signaled, WTERMSIG(status)};
  return {EndingKind::exited, WEXITSTATUS(status)};
}

}  // namespace numtrace
