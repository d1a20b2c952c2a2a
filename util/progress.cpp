#include "util/progress.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "util/text.h"

namespace numtrace {

Progress::Progress(std::string label, uint64_t total)
    : label_(std::move(label)),
      total_(std::max<uint64_t>(total, 1)),
      next_drawing_(std::chrono::steady_clock::now() + std::chrono::milliseconds(500)),
      on_terminal_(isatty(STDERR_FILENO) != 0 && environment_variable("TERM") != "dumb") {}

Progress::~Progress() {
  if (drawn_) std::fputs("\r\033[K", stderr);
}

void Progress::advance(uint64_t amount) {
  if (!on_terminal_) return;
  const std::scoped_lock lock(mutex_);
  done_ = std::min(done_ + amount, total_);
  const auto now = std::chrono::steady_clock::now();
  if (now < next_drawing_) return;
  next_drawing_ = now + std::chrono::milliseconds(100);
  drawn_ = true;

  constexpr int kWidth = 30;
  const auto percent = static_cast<int>(100 * done_ / total_);
  const std::string bar(percent * kWidth / 100, '#');
  std::fprintf(stderr, "\r%s [%-*s] %3d%%", label_.c_str(), kWidth, bar.c_str(), percent);
}

}  // namespace numtrace
