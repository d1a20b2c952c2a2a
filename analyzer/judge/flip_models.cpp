// Discontinuous operators: how many decisions the error in their inputs can tip over.

#include <algorithm>

#include "analyzer/judge/models.h"

namespace numtrace {
namespace {

// Below this expected number, a flip is taken for a fault. A faulty kernel shows the first time it
// runs, whereas over many steps even a rare flip must be expected.
constexpr double kUnlikelyAtFirst = 2e-2;
constexpr double kUnlikelyLater = 1e-5;
constexpr double kManyFlips = 8;
// Padding, saturation and repeated rows make exact ties, which any error breaks.
constexpr double kTiedShare = 0.1;
// The error of a single element, over the typical one.
constexpr double kElementMargin = 8;

double deviation(const Operand& x) {
  return std::max(standard_deviation(*x.print), x.error_each());
}

// How many of x's elements its error carries over one of the edges `spacing` apart.
double crossings(const Situation& s, const Operand& x, double spacing) {
  if (x.error() == 0) return 0;
  return std::max(x.count, s.out.count) * x.error_each() / std::max(spacing, x.error_each());
}

// A ReLU's result hides the elements just below zero, but its input does not.
double nearest_to_zero(const Situation& s, const Operand& x) {
  const auto writers = s.graph.writers(x.tensor);
  if (x.print->min < 0) return x.print->min_magnitude;
  if (writers.size() != 1) return 0;
  const Node& writer = s.graph.node_of(writers[0]);
  if (writer.family != Family::gentle || writer.input_count != 1) return 0;
  const Fingerprint* before = s.graph.tensors[s.graph.inputs(writer)[0]].print;
  return before == nullptr ? 0 : before->min_magnitude;
}

// The same for one edge at plus or minus `edge`. The extremes often show that nothing is near it.
double edge_crossings(const Situation& s, const Operand& x, double edge) {
  const double reach = kElementMargin * std::max(x.error_each(), x.ratio() * edge);
  if (!x || x.error() == 0 || edge > x.peak() + reach) return 0;
  if (edge > 0) return crossings(s, x, deviation(x));
  // Proportional error changes no sign.
  if (x.absolute == 0) return 0;
  const double nearest = nearest_to_zero(s, x);
  if (nearest > reach) return 0;
  return std::max(crossings(s, x, deviation(x)), nearest > 0 ? kUnlikelyAtFirst : 0);
}

double kink_crossings(const Situation& s) {
  const Operand x = s.at(1);
  if (s.op() == "hardtanh_backward") {
    return edge_crossings(s, x, s.argument("min_val", 0)) +
           edge_crossings(s, x, s.argument("max_val", 0));
  }
  const bool at_three = s.op() == "hardswish_backward" || s.op() == "hardsigmoid_backward";
  return edge_crossings(s, x, at_three ? 3 : s.argument("threshold", s.argument("lambd", 0)));
}

double comparison_crossings(const Situation& s) {
  const Operand x = s.at(0);
  const double edge = s.argument("other", s.argument("threshold", s.argument("lambd", 0)));
  if (s.in.size() == 1 && std::isinf(edge)) return 0;
  // Equality holds by construction or not at all, and then any error breaks it everywhere.
  if (s.is_matched && (s.op() == "eq" || s.op() == "ne")) {
    return x.error() + s.at(1).error() > 0 ? s.out.count : 0;
  }
  // Clamped and normalised values gather at their bound.
  const bool at_bound =
      x.error() > 0 && std::abs(x.peak() - edge) <= kElementMargin * x.ratio() * edge;
  if (s.is_matched && s.in.size() == 1 && at_bound) return s.out.count;
  if (s.in.size() == 1 && x.count > 1) return edge_crossings(s, x, edge);
  double expected = 0;
  for (const Operand& operand : s.in) {
    // A lone number has no deviation to tell how near the edge it is.
    expected += crossings(s, operand, operand.count > 1 ? deviation(operand) : operand.norm / 10);
  }
  return expected;
}

double stair_height(const Situation& s) {
  const Operand scale = s.named({"scale"});
  return s.argument("scale", scale ? scale.peak() : s.argument("other", 1));
}

double expected_choices(const Situation& s) {
  const Operand x = s.at(0);
  if (!x || x.error() == 0) return 0;
  // The best two are closer than a deviation apart, and each further place is another contest.
  const bool ranks = s.op() == "topk" || s.op().ends_with("sort");
  const double contests = 4 * (ranks ? 2 * s.size(s.out, -1) : 1);
  const double each = std::max(x.error_each(), x.ratio() * x.peak());
  const double by_chance = s.out.count * contests * each / deviation(x);
  // The same operator, given other numbers, is far likelier to meet a tie than to be faulty.
  // Random draws have no ties.
  const bool may_tie = s.is_matched && (s.node.op->flags & kOpRandom) == 0;
  return may_tie ? std::max({by_chance, kTiedShare * s.out.count, 1.0}) : by_chance;
}

double expected_flips(const Situation& s) {
  const bool exact = !is_floating(s.graph.tensors[s.out.tensor].dtype);
  const Family family = s.node.family;
  if (family == Family::choose || family == Family::pool_choose)
    return exact ? expected_choices(s) : 0;
  if (family == Family::kink_backward) return kink_crossings(s);
  if (family == Family::compare) return comparison_crossings(s);
  // The gradient of a grid jumps from one pixel to the next.
  if (family == Family::sample) return s.slot() == 1 ? s.out.count * sampling_shift(s) : 0;
  const bool rounds_quotient =
      family == Family::divide &&
      s.graph.words.text(s.node.op->overload).find("mode") != std::string::npos;
  const bool casts = exact && family == Family::move;
  double expected = 0;
  if (family == Family::staircase || rounds_quotient || casts || (exact && s.is_matched)) {
    for (const Operand& x : s.in) expected += crossings(s, x, stair_height(s));
  }
  return expected;
}

// A generous upper quantile of a Poisson distribution.
double most_flips(const Situation& s, double expected) {
  const bool proven = s.node.op->step > s.graph.words.process().segments.front().step;
  if (expected < (proven ? kUnlikelyLater : kUnlikelyAtFirst)) return 0;
  const double mean = 2 * expected;
  return mean < 0.1 ? 1 : std::ceil(mean + 4 * std::sqrt(mean) + 2);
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
  const double flips = most_flips(s, expected);
  if (!is_floating(s.graph.tensors[s.out.tensor].dtype)) return std::sqrt(flips);
  return flips > 0 && decides(s) ? std::hypot(s.out.peak(), 2 * s.out.rms() * std::sqrt(flips)) : 0;
}

}  // namespace

bool flips_are_noise(const Situation& s) {
  const bool has_kinks = s.node.family == Family::kink_backward || s.node.family == Family::sample;
  return has_kinks && expected_flips(s) > kManyFlips;
}

double estimate_flips(const Situation& s) {
  if (s.node.op->kind == OpKind::fused) return flips_in_kernel(s);
  // Singular vectors and the like have no preferred sign.
  if (s.node.family == Family::decomposition && s.node.output_count > 1 && s.at(0).error() > 0) {
    return 2 * std::max(s.out.norm, std::sqrt(s.out.count));
  }
  const double expected = expected_flips(s);
  // The same operator on other numbers is given the benefit of the doubt once.
  const bool doubted =
      s.is_matched && expected > kUnlikelyLater && (s.node.op->flags & kOpRandom) == 0;
  const double flips = expected == 0 ? 0 : std::max(most_flips(s, expected), doubted ? 1.0 : 0.0);
  if (flips == 0 || !is_floating(s.graph.tensors[s.out.tensor].dtype)) return std::sqrt(flips);
  if (s.node.family == Family::kink_backward) {
    const Operand gradient = s.at(0);
    return std::hypot(gradient.peak(), gradient.rms() * std::sqrt(flips - 1));
  }
  if (s.node.family == Family::sample)
    return 2 * std::hypot(s.out.peak(), s.out.rms() * std::sqrt(flips - 1));
  const double jump = s.node.family == Family::compare ? 2 * s.out.peak() : stair_height(s);
  return jump * std::sqrt(flips);
}

}  // namespace numtrace
