#pragma once

#include <optional>

#include "util/number_set.h"

namespace numtrace {

// The part of a trace that stands for a run, where the user has named one.
struct Selection {
  std::optional<NumberSet> steps;
  std::optional<size_t> process;

  [[nodiscard]] bool is_part() const { return steps || process; }
};

}  // namespace numtrace
