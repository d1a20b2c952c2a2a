// Discontinuous operators: how many decisions the error in their inputs can tip over.

#include <algorithm>

#include "analyzer/judge/models.h"

namespace numtrace {
namespace {

// Below this expected number, a flip is taken for a fault.
constexpr double kUnlikely = 1e-5;
constexpr double kManyFlips = 8;
// Padding and saturation make windows of exact ties, which any error breaks.
constexpr double kTiedWindowShare = 0.05;

double deviation(const Operand& x) {
  return std::max(standard_deviation(*x.print), x.error_each());
}

// The chance that one element's error carries it over one of the edges `spacing` apart.
double crossing_chance(const Operand& x, double spacing) {
  return x.error() == 0 ? 0 : std::min(1.0, x.error_each() / std::max(spacing, x.error_each()));
}

double stair_height(const Situation& s) {
  return s.argument("scale",
                    s.named({"scale"}) ? s.named({"scale"}).peak() : s.argument("other", 1));
}

double expected_choices(const Situation& s) {
  const Operand x = s.at(0);
  if (!x || x.error() == 0) return 0;
  // The best two are closer than a deviation apart, and each further place is another contest.
  const bool ranks = s.op() == "topk" || s.op().ends_with("sort");
  const double contests = 4 * (ranks ? 2 * s.size(s.out, -1) : 1);
  const double each = std::max(x.error_each(), x.ratio() * x.peak());
  return s.out.count * contests * each / deviation(x);
}

double expected_flips(const Situation& s) {
  const bool exact = !is_floating(s.graph.tensors[s.out.tensor].dtype);
  const Family family = s.node.family;
  if (family == Family::choose || family == Family::pool_choose) {
    return exact ? expected_choices(s) : 0;
  }
  if (family == Family::kink_backward) {
    const Operand x = s.at(1);
    return x ? x.count * crossing_chance(x, deviation(x)) : 0;
  }
  const bool rounds_quotient =
      family == Family::divide &&
      s.graph.words.text(s.node.op->overload).find("mode") != std::string::npos;
  const bool stairs = family == Family::staircase || rounds_quotient;
  if (!exact && !stairs && family != Family::compare) return 0;
  if (family == Family::compare && s.in.size() == 1 && std::isinf(s.argument("other", 0))) return 0;
  // Equality holds by construction or not at all, and then any error breaks it everywhere.
  if (s.is_matched && (s.op() == "eq" || s.op() == "ne"))
    return s.at(0).error() + s.at(1).error() > 0 ? s.out.count : 0;
  double chance = 0;
  for (const Operand& x : s.in) {
    const double spacing = family == Family::compare ? deviation(x) : stair_height(s);
    const double own = std::max(x.count, s.out.count) * crossing_chance(x, spacing);
    // A lone number has no deviation to tell how near the edge it is.
    chance += x.count > 1 || family != Family::compare ? own : s.out.count * x.ratio() * 10;
  }
  return chance;
}

// A generous upper quantile of a Poisson distribution.
double most_flips(double expected) {
  if (expected < kUnlikely) return 0;
  const double mean = 2 * expected;
  return mean < 1e-3 ? 1 : std::ceil(mean + 4 * std::sqrt(mean) + 2);
}

bool decides(const Situation& s) {
  return std::ranges::any_of(s.graph.origins(s.out.tensor), [&](const Origin& origin) {
    const Family family = s.graph.words.operator_name(origin.op).family;
    return family == Family::kink_backward || family == Family::compare ||
           family == Family::staircase || family == Family::choose || family == Family::pool_choose;
  });
}

// The decisions inside a generated kernel cannot be counted apart.
double flips_in_kernel(const Situation& s) {
  double expected = 0;
  for (const Operand& x : s.in) expected = std::max(expected, 4 * s.out.count * x.ratio());
  const double flips = most_flips(expected);
  if (!is_floating(s.graph.tensors[s.out.tensor].dtype)) return std::sqrt(flips);
  return flips > 0 && decides(s) ? std::hypot(s.out.peak(), 2 * s.out.rms() * std::sqrt(flips)) : 0;
}

}  // namespace

bool flips_are_noise(const Situation& s) {
  return s.node.family == Family::kink_backward && expected_flips(s) > kManyFlips;
}

double estimate_flips(const Situation& s) {
  if (s.node.op->kind == OpKind::fused) return flips_in_kernel(s);
  // Singular vectors and the like have no preferred sign.
  if (s.node.family == Family::decomposition && s.node.output_count > 1 && s.at(0).error() > 0) {
    return 2 * std::max(s.out.norm, std::sqrt(s.out.count));
  }
  const double expected = expected_flips(s);
  if (expected == 0) return 0;
  double flips = most_flips(expected);
  if (s.node.family == Family::pool_choose) flips += kTiedWindowShare * s.out.count;
  if (s.node.family != Family::choose) flips = std::max(flips, 1.0);
  if (!is_floating(s.graph.tensors[s.out.tensor].dtype)) return std::sqrt(flips);
  if (s.node.family == Family::kink_backward) {
    const Operand gradient = s.at(0);
    return std::hypot(gradient.peak(), gradient.rms() * std::sqrt(flips));
  }
  const double jump = s.node.family == Family::compare ? 2 * s.out.peak() : stair_height(s);
  return jump * std::sqrt(flips);
}

}  // namespace numtrace
