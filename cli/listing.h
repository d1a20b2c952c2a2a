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

  [[nodiscard]] OpId id() const { return window.first_op + (&op - window.ops.data()); }
  [[nodiscard]] const std::string& name() const { return process.strings[op.name]; }
  [[nodiscard]] std::span<const Value> values() const;
  [[nodiscard]] std::span<const Value> inputs() const { return values().first(op.input_count); }
  [[nodiscard]] std::span<const Value> outputs() const { return values().last(op.output_count); }
  // Null if the value was not read.
  [[nodiscard]] const Fingerprint* fingerprint(const Value& value) const {
    return value.status == Status::read ? &window.fingerprints[value.fingerprint] : nullptr;
  }
  [[nodiscard]] std::span<const Launch> launches() const;
  [[nodiscard]] bool matches(const Selector& selector, std::optional<Role> role = {}) const;

  // "aten::addmm in blocks.0 at model.py:21 (rank 0, step 3, forward, operator 17)"
  [[nodiscard]] std::string headline() const;
  // Empty if it has no arguments but tensors.
  [[nodiscard]] std::string arguments_line() const;
  [[nodiscard]] std::string line(const Value& value) const;
  // The headline, then a line for the arguments, each launch and each selected value.
  [[nodiscard]] std::string details(const Selector& selector) const;
};

}  // namespace numtrace
