#include "analyzer/judge/models.h"

#include <algorithm>

namespace numtrace {
namespace {

// For operators without a model: relative error grows a few times, and sums may be long.
Estimate model_unknown(const Situation& s, double gain) {
  double ratio = 0;
  double terms = 1;
  for (const Operand& operand : s.in) {
    ratio = std::hypot(ratio, operand.ratio());
    terms = std::max(terms, operand.count / s.out.count);
  }
  return {s.out.norm * gain * (ratio + s.roundoff / 2 + s.summing(terms))};
}

// The condition number is not in a fingerprint; this admits a moderately bad one.
constexpr double kDecompositionGain = 200;
constexpr double kUnknownGain = 3;

// Which inputs reach which output is not known, only which operators lie between them.
Estimate model_generated_kernel(const Situation& s) {
  bool sums = false;
  double gain = 1;
  for (const Origin& origin : s.graph.origins(s.out.tensor)) {
    const Family family = s.graph.words.operator_name(origin.op).family;
    sums |= family == Family::sum || family == Family::mean || family == Family::spread ||
            family == Family::scatter || family == Family::normalise ||
            family == Family::normalise_backward || family == Family::softmax_backward;
    const bool steep = family != Family::move && family != Family::add &&
                       family != Family::multiply && family != Family::gentle;
    gain = std::min(gain + (steep ? 1 : 0.25), 2 * kUnknownGain);
  }
  Estimate estimate = model_unknown(s, gain);
  if (!sums) return estimate;
  // The terms may cancel, so the error is on the inputs' scale.
  for (const Operand& operand : s.in) {
    if (operand.count <= s.out.count) continue;
    const double rounding = operand.norm * s.summing(operand.count / s.out.count);
    estimate.absolute = std::max(estimate.absolute, operand.error() + rounding);
  }
  return estimate;
}

}  // namespace

Operand Operand::of(const Graph& graph, Index tensor, double absolute, double relative) {
  const Fingerprint& print = *graph.tensors[tensor].print;
  return {.tensor = tensor,
          .print = &print,
          .count = std::max(1.0, static_cast<double>(print.count)),
          .norm = std::max(norm_of(print), absolute),
          .absolute = absolute,
          .relative = relative};
}

Operand Situation::named(std::initializer_list<std::string_view> names) const {
  const Index tensor = graph.input_named(node, names);
  const auto found = std::ranges::find(in, tensor, &Operand::tensor);
  return found == in.end() ? Operand{} : *found;
}

double Situation::size(const Operand& operand, int dimension) const {
  if (!operand) return 1;
  const auto sizes = graph.sizes(operand.tensor);
  const ptrdiff_t at = dimension < 0 ? std::ssize(sizes) + dimension : dimension;
  return at < 0 || at >= std::ssize(sizes) ? 1 : std::max(1.0, static_cast<double>(sizes[at]));
}

Estimate estimate_error(const Situation& s) {
  if (s.node.op->kind == OpKind::fused) return model_generated_kernel(s);
  switch (s.node.family) {
    case Family::entry:
    case Family::host_read:
    case Family::move:
    case Family::choose:
    case Family::pool_choose:
    case Family::compare:
    case Family::staircase:
      return model_move(s);
    case Family::scatter:
      return model_scatter(s);
    case Family::add:
      return model_add(s);
    case Family::multiply:
      return model_multiply(s);
    case Family::divide:
      return model_divide(s);
    case Family::add_product:
      return model_add_product(s);
    case Family::add_quotient:
      return model_add_quotient(s);
    case Family::gentle:
      return model_gentle(s);
    case Family::exponential:
      return model_exponential(s);
    case Family::logarithm:
      return model_logarithm(s);
    case Family::power:
      return model_power(s);
    case Family::pole:
      return model_pole(s);
    case Family::sum:
      return model_sum(s);
    case Family::mean:
      return model_mean(s);
    case Family::spread:
      return model_spread(s);
    case Family::scan:
      return model_scan(s);
    case Family::resample:
      return model_resample(s);
    case Family::sample:
      return model_sample(s);
    case Family::matmul:
      return model_matmul(s);
    case Family::convolution:
      return model_convolution(s);
    case Family::convolution_backward:
      return model_convolution_backward(s);
    case Family::softmax:
      return model_softmax(s);
    case Family::log_softmax:
      return model_log_softmax(s);
    case Family::softmax_backward:
      return model_softmax_backward(s);
    case Family::log_softmax_backward:
      return model_log_softmax_backward(s);
    case Family::normalise:
      return model_normalise(s);
    case Family::normalise_backward:
      return model_normalise_backward(s);
    case Family::attention:
      return model_attention(s);
    case Family::attention_backward:
      return model_attention_backward(s);
    case Family::gate_backward:
    case Family::kink_backward:
      return model_gate_backward(s);
    case Family::distance_loss:
      return model_distance_loss(s);
    case Family::sgd:
      return model_sgd(s);
    case Family::adam:
      return model_adam(s);
    case Family::decomposition:
      return model_unknown(s, kDecompositionGain);
    case Family::unknown:
      break;
  }
  return model_unknown(s, kUnknownGain);
}

}  // namespace numtrace
