#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>

namespace numtrace {

// A bar on standard error, if that is a terminal and the work takes long. It is wiped at the end.
class Progress {
 public:
  Progress(std::string label, uint64_t total);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  // Any thread may call it. It reads the clock, so not for every row.
  void advance(uint64_t amount);

 private:
  std::mutex mutex_;
  std::string label_;
  uint64_t total_;
  uint64_t done_ = 0;
  std::chrono::steady_clock::time_point next_drawing_;
  bool on_terminal_;
  bool drawn_ = false;
};

}  // namespace numtrace
