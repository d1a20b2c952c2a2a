#pragma once

#include <cmath>
#include <cstdint>

#include "analyzer/distance.h"
#include "analyzer/load/graph.h"

namespace numtrace {

using CauseId = uint32_t;

// The error that one tensor is known, or expected, to have against the other run.
struct Error {
  double absolute = 0;  // An L2 norm; it may sit in any of the elements.
  double relative = 0;  // Each element's, in proportion to it: poles do not magnify this part.
  // The L2 norm that flipped decisions could add. For exact types, the root of how many elements
  // they could change.
  double flip = 0;
  bool unbounded = false;
  bool through_kernel = false;  // Estimated across a generated kernel, so only roughly.
  bool coarse = false;          // Rounded to 16 bits or fewer on the way.
  uint8_t hops = 0;             // Compared outputs since its cause.
  CauseId cause = kNone;

  [[nodiscard]] double total(double norm) const { return absolute + relative * norm; }
};

// A measured error may exceed a model's estimate this many times at least. Models divide their
// worst-case bounds by it, so that those are allowed once and not five times.
inline constexpr double kLeastTolerance = 5;

bool is_coarse(DType dtype);

// The largest distances at which a pair passes.
struct Limits {
  double smooth = 0;
  double with_flips = 0;
  double changed = 0;  // Elements of an exact type.
};

// `leniency` is above 1 downstream of a cause, whose error is not the noise that models assume.
Limits limits_for(const Error& expected, const Distance& distance, Both<DType> dtypes,
                  double leniency = 1);

enum class Outcome : uint8_t { explained, flipped, excessive };

Outcome hold_against(const Limits& limits, const Distance& distance);

// What is known of a tensor's error once it has been measured.
Error measured_error(const Error& expected, const Distance& distance, bool explained);

}  // namespace numtrace
