#include "cli/child.h"

#include <sys/wait.h>

#include <ctime>

#include "trace/spawn.h"
#include "trace/text.h"

namespace numtrace {

Child::Child(const std::vector<std::string>& command) {
  sigemptyset(&awaited_);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    sigaddset(&awaited_, number);
  }
  std::signal(SIGCHLD, SIG_DFL);  // Were it ignored, there would be no exit status to wait for.
  pthread_sigmask(SIG_BLOCK, &awaited_, nullptr);
  pid_ = spawn(command, environment_entries());
}

Child::~Child() {
  const timespec now{};
  while (sigtimedwait(&awaited_, nullptr, &now) > 0) {
  }
  pthread_sigmask(SIG_UNBLOCK, &awaited_, nullptr);
}

Ending Child::wait(std::chrono::seconds interval, const std::function<void()>& on_tick) {
  const timespec timeout{interval.count(), 0};
  int status = 0;
  while (waitpid(pid_, &status, WNOHANG) == 0) {
    siginfo_t signal{};
    // The terminal sends Ctrl-C to the child itself, and twice would cut its clean-up short.
    if (sigtimedwait(&awaited_, &signal, &timeout) > 0 && signal.si_signo != SIGCHLD &&
        (signal.si_code != SI_KERNEL || signal.si_signo == SIGHUP)) {
      kill(pid_, signal.si_signo);
    }
    on_tick();
  }
  if (WIFSIGNALED(status)) return {EndingKind::signaled, WTERMSIG(status)};
  return {EndingKind::exited, WEXITSTATUS(status)};
}

}  // namespace numtrace
