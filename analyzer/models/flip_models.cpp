// Discontinuous operators: how many decisions the error in their inputs can tip over.

#include <algorithm>

#include "analyzer/models/models.h"

namespace numtrace {
namespace {

using tolerance::kElementMargin;
using tolerance::kUnlikelyAtFirst;
using tolerance::kUnlikelyLater;

double deviation(const Operand& x) {
  return std::max(standard_deviation(*x.fingerprint), x.error_each());
}

// How many of x's elements its error carries over one of the edges `spacing` apart.
double crossings(const ModelledCall& call, const Operand& x, double spacing) {
  if (x.error() == 0) return 0;
  return std::max(x.count, call.out.count) * x.error_each() / std::max(spacing, x.error_each());
}

// A ReLU's result hides the elements just below zero, but its input does not.
double nearest_to_zero(const ModelledCall& call, const Operand& x) {
  const auto writers = call.graph.writers(x.tensor);
  if (x.fingerprint->min < 0) return x.fingerprint->min_magnitude;
  if (writers.size() != 1) return 0;
  const Node& writer = call.graph.node_of(writers[0]);
  if (writer.family() != Family::activation || writer.input_count != 1) return 0;
  const Fingerprint* before = call.graph.tensors[call.graph.inputs(writer)[0]].fingerprint;
  return before == nullptr ? 0 : before->min_magnitude;
}

// The same for one edge at plus or minus `edge`. The extremes often show that nothing is near it.
double edge_crossings(const ModelledCall& call, const Operand& x, double edge) {
  const double reach = kElementMargin * std::max(x.error_each(), x.ratio() * edge);
  if (!x || x.error() == 0 || edge > x.peak() + reach) return 0;
  if (edge > 0) return crossings(call, x, deviation(x));
  // Proportional error changes no sign.
  if (x.absolute == 0) return 0;
  const double nearest = nearest_to_zero(call, x);
  if (nearest > reach) return 0;
  return std::max(crossings(call, x, deviation(x)), nearest > 0 ? kUnlikelyAtFirst : 0);
}

double kink_crossings(const ModelledCall& call) {
  const Operand x = call.at(1);
  if (const double upper = call.argument("max_val", -1); upper >= 0) {
    return edge_crossings(call, x, call.argument("min_val", 0)) + edge_crossings(call, x, upper);
  }
  const double edge = call.argument("lambd", call.node.traits->constant);
  return edge_crossings(call, x, call.argument("threshold", edge));
}

double comparison_crossings(const ModelledCall& call) {
  const Operand x = call.at(0);
  const double edge = call.argument("other", call.argument("threshold", call.argument("lambd", 0)));
  if (call.in.size() == 1 && std::isinf(edge)) return 0;
  // Equality holds by construction or not at all, and then any error breaks it everywhere.
  if (call.is_matched && call.has(kTestsEquality)) {
    return x.error() + call.at(1).error() > 0 ? call.out.count : 0;
  }
  // Clamped and normalised values gather at their bound.
  const bool at_bound =
      x.error() > 0 && std::abs(x.peak() - edge) <= kElementMargin * x.ratio() * edge;
  if (call.is_matched && call.in.size() == 1 && at_bound) return call.out.count;
  if (call.in.size() == 1 && x.count > 1) return edge_crossings(call, x, edge);
  double expected = 0;
  for (const Operand& operand : call.in) {
    // A lone number has no deviation to tell how near the edge it is.
    expected +=
        crossings(call, operand, operand.count > 1 ? deviation(operand) : operand.norm / 10);
  }
  return expected;
}

double stair_height(const ModelledCall& call) {
  const Operand scale = call.named({"scale"});
  return call.argument("scale", scale ? scale.peak() : call.argument("other", 1));
}

double expected_choices(const ModelledCall& call) {
  const Operand x = call.at(0);
  if (!x || x.error() == 0) return 0;
  // The best two are closer than a deviation apart, and each further place is another contest.
  const double contests = 4 * (call.has(kRanks) ? 2 * call.size(call.out, -1) : 1);
  const double each = std::max(x.error_each(), x.ratio() * x.peak());
  const double by_chance = call.out.count * contests * each / deviation(x);
  // The same operator, given other numbers, is far likelier to meet a tie than to be faulty.
  // Random draws have no ties.
  const bool may_tie = call.is_matched && (call.node.op->flags & kOpRandom) == 0;
  return may_tie ? std::max({by_chance, tolerance::kTiedShare * call.out.count, 1.0}) : by_chance;
}

double expected_flips(const ModelledCall& call) {
  const bool exact = !is_floating(call.graph.tensors[call.out.tensor].dtype);
  const Family family = call.node.family();
  if (family == Family::choose) return exact ? expected_choices(call) : 0;
  if (family == Family::kink_backward) return kink_crossings(call);
  if (family == Family::compare) return comparison_crossings(call);
  // The gradient of a grid jumps from one pixel to the next.
  if (family == Family::sample) return call.slot() == 1 ? call.out.count * sampling_shift(call) : 0;
  const bool rounds_quotient =
      family == Family::divide &&
      call.graph.words.text(call.node.op->overload).find("mode") != std::string::npos;
  const bool casts = exact && family == Family::move;
  double expected = 0;
  if (family == Family::staircase || rounds_quotient || casts || (exact && call.is_matched)) {
    for (const Operand& x : call.in) expected += crossings(call, x, stair_height(call));
  }
  return expected;
}

// A generous upper quantile of a Poisson distribution.
double most_flips(const ModelledCall& call, double expected) {
  const bool proven = call.node.op->step > call.graph.words.process().segments.front().step;
  if (expected < (proven ? kUnlikelyLater : kUnlikelyAtFirst)) return 0;
  const double mean = 2 * expected;
  return mean < 0.1 ? 1 : std::ceil(mean + 4 * std::sqrt(mean) + 2);
}

bool has_origin(const ModelledCall& call, Trait trait) {
  return std::ranges::any_of(call.graph.origins(call.out.tensor), [&](const Origin& origin) {
    return call.graph.words.traits(origin.op).has(trait);
  });
}

// The decisions inside a generated kernel cannot be counted apart.
double flips_in_kernel(const ModelledCall& call) {
  double expected = 0;
  for (const Operand& x : call.in) expected = std::max(expected, 4 * call.out.count * x.ratio());
  const double flips = most_flips(call, expected);
  if (flips == 0) return 0;
  if (!is_floating(call.graph.tensors[call.out.tensor].dtype)) {
    return has_origin(call, kCounts) ? 0 : std::sqrt(flips);
  }
  if (!has_origin(call, kDecides) || has_origin(call, kCounts)) return 0;
  return std::hypot(call.out.peak(), 2 * call.out.rms() * std::sqrt(flips));
}

}  // namespace

bool flips_are_noise(const ModelledCall& call) {
  const bool has_kinks =
      call.node.family() == Family::kink_backward || call.node.family() == Family::sample;
  return has_kinks && expected_flips(call) > tolerance::kManyFlips;
}

double estimate_flips(const ModelledCall& call) {
  if (call.node.op->kind == OpKind::fused) return flips_in_kernel(call);
  // Singular vectors and the like have no preferred sign.
  if (call.node.family() == Family::decomposition && call.node.output_count > 1 &&
      call.at(0).error() > 0) {
    return 2 * std::max(call.out.norm, std::sqrt(call.out.count));
  }
  // Far beyond rounding, an input says nothing of which side of a kink its elements are on.
  if (call.node.family() == Family::kink_backward && call.at(1).ratio() > tolerance::kGrossError) {
    return std::max(call.out.norm, call.at(0).norm);
  }
  const double expected = expected_flips(call);
  // The same operator on other numbers is given the benefit of the doubt once.
  const bool doubted =
      call.is_matched && expected > kUnlikelyLater && (call.node.op->flags & kOpRandom) == 0;
  const double flips =
      expected == 0 ? 0 : std::max(most_flips(call, expected), doubted ? 1.0 : 0.0);
  if (flips == 0 || !is_floating(call.graph.tensors[call.out.tensor].dtype))
    return std::sqrt(flips);
  if (call.node.family() == Family::kink_backward) {
    const Operand gradient = call.at(0);
    return std::hypot(gradient.peak(), gradient.rms() * std::sqrt(flips - 1));
  }
  if (call.node.family() == Family::sample)
    return 2 * std::hypot(call.out.peak(), call.out.rms() * std::sqrt(flips - 1));
  const double jump =
      call.node.family() == Family::compare ? 2 * call.out.peak() : stair_height(call);
  return jump * std::sqrt(flips);
}

}  // namespace numtrace
