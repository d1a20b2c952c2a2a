#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <functional>
#include <string>
#include <vector>

#include "trace/spool/format.h"

namespace numtrace {

// A command that we outlive: while it runs, signals that would end us are passed on to it.
class Child {
 public:
  // Throws std::system_error.
  explicit Child(const std::vector<std::string>& command);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  [[nodiscard]] pid_t pid() const { return pid_; }

  // Calls `on_tick` at least once an `interval`.
  Ending wait(std::chrono::seconds interval, const std::function<void()>& on_tick);

 private:
  sigset_t awaited_{};
  pid_t pid_ = 0;
};

}  // namespace numtrace
