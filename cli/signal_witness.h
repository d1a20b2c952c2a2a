#pragma once

#include <sys/types.h>

#include <csignal>
#include <string>
#include <vector>

namespace numtrace {

// An idle process beside the command. A signal does not say whether it was sent to us alone or to
// the whole job, as by a terminal, Slurm or systemd. If the witness got it too, so did the command.
class SignalWitness {
 public:
  // The signals to watch must be blocked. Throws std::system_error.
  SignalWitness(const sigset_t& watched, const std::vector<std::string>& command);
  ~SignalWitness();
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;

  // The signals that it has been sent since the last call.
  [[nodiscard]] sigset_t take_signals() const;

 private:
  pid_t pid_ = 0;
  int connection_ = -1;
};

// Takes the pending signals of a blocked set.
sigset_t take_pending(const sigset_t& signals);

}  // namespace numtrace
