#include "cli/signal_witness.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "util/process_identity.h"
#include "util/spawn.h"

namespace numtrace {
namespace {

// `pkill numtrace` must miss the witness, and `pkill -f train.py` must hit it as it does the job.
void take_title(const std::vector<std::string>& command) {
  std::string title = "signal-witness";
  prctl(PR_SET_NAME, title.c_str());
  for (const std::string& word : command) title += '\0' + word;
  title.resize(read_process_file(getpid(), "cmdline").size());
  if (!title.empty()) title.copy(program_invocation_name, title.size() - 1);  // Its NUL stays.
}

[[noreturn]] void report_signals(int connection, const sigset_t& watched) {
  for (const int descriptor : open_descriptors()) {
    if (descriptor != connection) close(descriptor);
  }
  for (char question = 0; TEMP_FAILURE_RETRY(read(connection, &question, 1)) == 1;) {
    const sigset_t received = take_pending(watched);
    send(connection, &received, sizeof received, MSG_NOSIGNAL);
  }
  _exit(0);
}

}  // namespace

SignalWitness::SignalWitness(const sigset_t& watched, const std::vector<std::string>& command) {
  std::array<int, 2> ends{};
  pid_ = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? fork() : -1;
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "cannot fork");
  if (pid_ == 0) {
    take_title(command);
    report_signals(ends[1], watched);
  }
  close(ends[1]);
  connection_ = ends[0];
}

SignalWitness::~SignalWitness() {
  close(connection_);
  kill(pid_, SIGKILL);  // It may have been stopped.
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

sigset_t SignalWitness::take_signals() const {
  sigset_t received;
  sigemptyset(&received);
  if (send(connection_, "", 1, MSG_NOSIGNAL) == 1) {
    TEMP_FAILURE_RETRY(recv(connection_, &received, sizeof received, MSG_WAITALL));
  }
  return received;
}

sigset_t take_pending(const sigset_t& signals) {
  sigset_t taken;
  sigemptyset(&taken);
  const timespec now{};
  for (int number = 0; (number = sigtimedwait(&signals, nullptr, &now)) > 0;) {
    sigaddset(&taken, number);
  }
  return taken;
}

}  // namespace numtrace
