#pragma once

#include <cstdint>
#include <optional>
#include <tuple>

#include "analyzer/result.h"

namespace numtrace {

// One collective call, the same on every rank of a group: its run, its group and its number.
using TransferId = std::tuple<size_t, uint64_t, uint32_t>;

// What the ranks put into a collective.
struct Sent {
  double error = 0;  // Absolute.
  uint32_t senders = 0;
  bool has_other_data = false;  // That no model had used yet.
};

// A place where error arose that nothing before it explains.
struct Cause {
  Finding finding;
  bool stands = false;
  // It follows a gross error, or comes after the program has seen one, and so may be its doing.
  bool is_secondary = false;
  bool is_data = false;  // It stands only if a model uses it.
  // For the kind `uncompared`. Without one, rounding was magnified.
  std::optional<NoLimit> no_limit;
  // Where it came through a collective, another rank may be to blame.
  std::optional<TransferId> transfer;
  double absolute_error = 0;
};

}  // namespace numtrace
