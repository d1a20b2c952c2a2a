#include "analyzer/models/allowance.h"

#include <algorithm>

#include "analyzer/tolerances.h"

namespace numtrace {
namespace {

// x * 0.99999 against x is another function of x, and not another rounding of the same one.
bool is_extra_arithmetic(const Error& route, const Error& other) {
  return route.is_one_basic_step() && !other.through_kernel && !other.has_arithmetic;
}

double least_limit(const Error& estimate, Both<DType> dtypes) {
  const double roundoff = std::max(unit_roundoff(dtypes[0]), unit_roundoff(dtypes[1]));
  const bool coarse = is_coarse(dtypes[0]) || is_coarse(dtypes[1]);
  if (estimate.roundings > 0 || dtypes[0] != dtypes[1]) {
    return (coarse ? tolerance::kCoarseFloorUnits : tolerance::kFloorUnits) * roundoff;
  }
  return estimate.from_outside && !coarse ? tolerance::kOutsideDataUnits * roundoff
                                          : std::min(tolerance::kSketchPrecision, roundoff);
}

}  // namespace

Error joint_estimate(const Both<Error>& routes, double norm, Both<DType> dtypes) {
  const auto& [a, b] = routes;
  if (is_extra_arithmetic(a, b)) return b;
  if (is_extra_arithmetic(b, a)) return a;
  // Eager operators have exact models, so a generated kernel is held to theirs.
  const bool one_is_rough = a.through_kernel != b.through_kernel;
  const bool takes_a = one_is_rough ? b.through_kernel : a.total(norm) >= b.total(norm);
  Error joint = takes_a ? a : b;
  const Error& other = takes_a ? b : a;
  joint.coarse |= other.coarse;
  joint.entering = std::max(a.entering, b.entering);
  joint.far_apart = std::max(a.far_apart, b.far_apart);
  joint.roundings = std::max(a.roundings, b.roundings);
  joint.from_outside |= other.from_outside;
  if (!joint.no_limit) joint.no_limit = other.no_limit;
  if (!joint.no_limit && std::min(a.roundings, b.roundings) > tolerance::kLongestRoute) {
    joint.no_limit = NoLimit::long_route;
  }
  if (one_is_rough) return joint;
  joint.flip = std::max(a.flip, b.flip);
  // Both routes compute one function, so they pass error on alike. Worst cases pile up along a
  // spelled-out route, and the shorter one knows better.
  const double roundoff = std::max(unit_roundoff(dtypes[0]), unit_roundoff(dtypes[1]));
  const double most = tolerance::kRouteMargin * std::max(other.total(norm), roundoff * norm);
  if (!joint.coarse && other.roundings > 0 && joint.total(norm) > most) {
    joint.absolute = most;
    joint.relative = 0;
  }
  return joint;
}

Finite limits_for(const Error& estimate, double norm, Both<DType> dtypes) {
  if (!is_floating(dtypes[0]) && !is_floating(dtypes[1])) {
    return {.changed = estimate.flip * estimate.flip};
  }
  const bool coarse = estimate.coarse || is_coarse(dtypes[0]) || is_coarse(dtypes[1]);
  const double total = estimate.total(norm);
  const double smooth =
      std::max({total * (coarse ? tolerance::kCoarseMargin : tolerance::kFineMargin),
                std::min(total * tolerance::kSlightMargin, tolerance::kSlightError * norm),
                least_limit(estimate, dtypes) * norm});
  return {smooth, smooth + tolerance::kFlipMargin * estimate.flip, 0};
}

double parting_error(DType dtype) {
  return std::max(tolerance::kParted, tolerance::kPartedUnits * unit_roundoff(dtype));
}

}  // namespace numtrace
