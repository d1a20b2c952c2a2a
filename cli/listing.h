#pragma once

// Operators and values as `show` prints them.

#include <optional>
#include <span>
#include <string>

#include "store/trace_file.h"
#include "trace/selector.h"

namespace numtrace {

struct ListedOperator {
  const Process& process;
  const Window& window;
  const Operator& op;

  [[nodiscard]] std::span<const Value> values() const;
  [[nodiscard]] std::span<const Launch> launches() const;
  [[nodiscard]] bool matches(const Selector& selector, std::optional<Role> role = {}) const;

  // "aten::addmm in blocks.0 at model.py:21 (rank 0, step 3, forward, operator 17)"
  [[nodiscard]] std::string headline() const;
  // The headline, then a line for the arguments, each launch and each selected value.
  [[nodiscard]] std::string details(const Selector& selector) const;
};

}  // namespace numtrace
