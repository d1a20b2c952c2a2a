#pragma once

#include <cstdint>
#include <optional>

#include "analyzer/doubt.h"
#include "trace/records.h"

namespace numtrace {

// A cast to a 16-bit type that the other run does not make.
struct LoneCast {
  ScopeId scope = kNone;
  DType dtype = DType::bytes;

  explicit operator bool() const { return scope != kNone; }
};

// The error that one tensor is known, or expected, to have against the other run.
struct Error {
  double absolute = 0;  // An L2 norm; it may sit in any of the elements.
  double relative = 0;  // Each element's, in proportion to it: poles do not magnify this part.
  // The L2 norm that flipped decisions could add. For exact types, the root of how many elements
  // they could change.
  double flip = 0;
  std::optional<NoLimit> no_limit;  // Why it may be larger than all that.
  LoneCast cast;                    // That most of it goes back to.
  bool coarse = false;              // Rounded to 16 bits or fewer on the way.
  uint8_t far_apart = 0;            // How many pairs in a row, up to here, were far apart.

  // The route from the nearest pairs to this tensor.
  float entering = 0;                     // The largest relative error of those pairs.
  uint8_t roundings = 0;                  // By operators along the longest path.
  bool has_arithmetic = false;            // It does more than move numbers, even if it is exact.
  bool ends_in_basic_arithmetic = false;  // Its last operator adds, multiplies or divides.
  bool from_outside = false;              // Data enters on it.
  bool through_kernel = false;  // It crosses a generated kernel, so the estimate is rough.

  [[nodiscard]] bool is_one_basic_step() const {
    return ends_in_basic_arithmetic && roundings == 1;
  }
  [[nodiscard]] double total(double norm) const { return absolute + relative * norm; }
};

}  // namespace numtrace
