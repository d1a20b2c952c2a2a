#include "analyzer/judge/allowance.h"

#include <algorithm>
#include <limits>

namespace numtrace {
namespace {

// Vectorised exp, erf and the like are a few hundred units off where their result is small.
constexpr double kFloorUnits = 256;
constexpr double kCoarseFloorUnits = 2;
// Models are rough, and can afford a wide margin while the error is too small to matter.
constexpr double kSlightError = 2e-4;
constexpr double kSlightTolerance = 30;
constexpr double kFineTolerance = 10;
// A flip may land where the next operator magnifies most.
constexpr double kFlipTolerance = 2;

}  // namespace

bool is_coarse(DType dtype) { return is_floating(dtype) && dtype_info(dtype).precision < 16; }

Limits limits_for(const Error& expected, const Distance& distance, Both<DType> dtypes,
                  double leniency) {
  if (expected.unbounded) {
    constexpr double kAnything = std::numeric_limits<double>::infinity();
    return {kAnything, kAnything, kAnything};
  }
  const double roundoff = std::max(unit_roundoff(dtypes[0]), unit_roundoff(dtypes[1]));
  if (roundoff == 0) return {.changed = expected.flip * expected.flip};
  const bool coarse = is_coarse(dtypes[0]) || is_coarse(dtypes[1]);
  const double estimate = expected.total(distance.norm) * leniency;
  double smooth = estimate * (coarse || expected.coarse ? kLeastTolerance : kFineTolerance);
  smooth = std::max(smooth, std::min(estimate * kSlightTolerance, kSlightError * distance.norm));
  smooth = std::max(smooth, (coarse ? kCoarseFloorUnits : kFloorUnits) * roundoff * distance.norm);
  return {smooth, smooth + kFlipTolerance * expected.flip, 0};
}

Outcome hold_against(const Limits& limits, const Distance& distance) {
  if (distance.identical || std::isinf(limits.smooth)) return Outcome::explained;
  if (distance.nonfinite_differs || distance.size_differs) return Outcome::excessive;
  const bool may_flip = limits.with_flips > limits.smooth;
  if (distance.mask_differs) return may_flip ? Outcome::flipped : Outcome::excessive;
  if (distance.changed > 0) {
    return distance.changed <= std::round(limits.changed) ? Outcome::flipped : Outcome::excessive;
  }
  if (distance.absolute <= limits.smooth) return Outcome::explained;
  return distance.absolute <= limits.with_flips ? Outcome::flipped : Outcome::excessive;
}

Error measured_error(const Error& expected, const Distance& distance, bool explained) {
  Error error{.unbounded = !distance.is_measurable() || distance.changed > 0};
  if (distance.identical) return error;
  error.coarse = expected.coarse;
  error.hops = expected.hops;
  error.cause = expected.cause;
  // Where only proportional error was expected and no more was found, it is still of that kind.
  if (explained && !expected.unbounded && expected.absolute == 0 && expected.relative > 0) {
    error.relative = distance.relative();
  } else {
    error.absolute = error.unbounded ? distance.norm : distance.absolute;
  }
  return error;
}

}  // namespace numtrace
