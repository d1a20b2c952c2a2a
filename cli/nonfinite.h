#pragma once

// Where NaN and inf first appear in a run.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "cli/listing.h"

namespace numtrace {

// The earliest operator that meets such a number: by step, and then by place in its process.
class FirstNonfinite {
 public:
  enum class Kind : uint8_t { nan, inf };
  explicit FirstNonfinite(Kind kind) : kind_(kind) {}

  void consider(const ListedOperator& listed);

  [[nodiscard]] std::string text() const;
  // That operator's arguments and inputs, a line each.
  [[nodiscard]] const std::vector<std::string>& inputs() const { return inputs_; }

 private:
  bool is_in(const ListedOperator& listed, const Value& value);

  Kind kind_;
  std::pair<uint32_t, uint64_t> place_{UINT32_MAX, UINT64_MAX};
  std::string text_;
  std::vector<std::string> inputs_;
  bool has_seen_mask_ = false;
};

}  // namespace numtrace
