#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/signal_witness.h"
#include "trace/spool/format.h"

namespace numtrace {

// A command that we outlive, and that gets each signal once: those sent to us alone are passed on.
// Afterwards only a signal that asks us to stop can end us, and a closed pipe cannot.
class Child {
 public:
  // It takes over every descriptor but standard error. Throws std::system_error.
  explicit Child(const std::vector<std::string>& command);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  [[nodiscard]] pid_t pid() const { return pid_; }

  // Calls `on_tick` at least once an `interval`.
  Ending wait(std::chrono::seconds interval, const std::function<void()>& on_tick);

 private:
  void pass_on(const siginfo_t& signal) const;

  sigset_t awaited_{};
  std::optional<SignalWitness> witness_;
  pid_t pid_ = 0;
};

}  // namespace numtrace
