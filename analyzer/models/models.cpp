#include "analyzer/models/models.h"

#include <algorithm>

namespace numtrace {
namespace {

// Fingerprints bound the condition number from two sides: by how far the result outgrows what was
// given, and by the smallest pivot of a factor.
double condition_number(const ModelledCall& call) {
  const Operand matrix = call.at(0);
  const double order = call.size(matrix, -1);
  const double given = call.in.size() > 1 ? call.at(1).norm : std::sqrt(order);
  double condition = tolerance::kLeastCondition;
  if (call.has(kSolves) && given > 0) {
    condition = std::max(condition, matrix.norm * call.out.norm / given);
  }
  for (const auto operands : {call.graph.inputs(call.node), call.graph.outputs(call.node)}) {
    for (const Index operand : operands) {
      const Fingerprint* factor = call.graph.tensors[operand].fingerprint;
      const auto sizes = call.graph.sizes(operand);
      const bool is_square = sizes.size() > 1 && sizes.back() == sizes[sizes.size() - 2];
      if (factor == nullptr || !is_square || factor->min_magnitude == 0) continue;
      const double rows = static_cast<double>(factor->count) / static_cast<double>(sizes.back());
      condition = std::max(condition, largest_magnitude(*factor) / factor->min_magnitude / rows);
    }
  }
  return condition;
}

// Which inputs reach which output is not known, only which operators lie between them.
Estimate model_generated_kernel(const ModelledCall& call) {
  bool sums = false;
  double gain = 1;
  for (const Origin& origin : call.graph.origins(call.out.tensor)) {
    const OperatorTraits& traits = call.graph.words.traits(origin.op);
    sums |= traits.has(kReduces);
    gain = std::min(gain + (traits.has(kLinear) ? 0.25 : 1), 2 * tolerance::kUnknownGain);
  }
  Estimate estimate = model_unknown(call, gain);
  if (!sums) return estimate;
  // The terms may cancel, so the error is on the inputs' scale.
  for (const Operand& operand : call.in) {
    if (operand.count <= call.out.count) continue;
    const double rounding = operand.norm * call.summing(operand.count / call.out.count);
    estimate.absolute = std::max(estimate.absolute, operand.error() + rounding);
  }
  return estimate;
}

}  // namespace

Operand Operand::of(const Graph& graph, Index tensor, double absolute, double relative) {
  const Fingerprint& fingerprint = *graph.tensors[tensor].fingerprint;
  return {.tensor = tensor,
          .fingerprint = &fingerprint,
          .count = std::max(1.0, static_cast<double>(fingerprint.count)),
          .norm = std::max(norm_of(fingerprint), absolute),
          .absolute = absolute,
          .relative = relative};
}

Operand ModelledCall::named(std::initializer_list<std::string_view> names) const {
  const Index tensor = graph.input_named(node, names);
  const auto found = std::ranges::find(in, tensor, &Operand::tensor);
  return found == in.end() ? Operand{} : *found;
}

double ModelledCall::size(const Operand& operand, int dimension) const {
  if (!operand) return 1;
  const auto sizes = graph.sizes(operand.tensor);
  const ptrdiff_t at = dimension < 0 ? std::ssize(sizes) + dimension : dimension;
  return at < 0 || at >= std::ssize(sizes) ? 1 : std::max(1.0, static_cast<double>(sizes[at]));
}

Estimate model_unknown(const ModelledCall& call, double gain) {
  double ratio = 0;
  double terms = 1;
  double cancelled = 0;
  for (const Operand& operand : call.in) {
    ratio = std::hypot(ratio, operand.ratio());
    terms = std::max(terms, operand.count / call.out.count);
    // It may add these up, with atomics in any order.
    if (operand.count > call.out.count) cancelled = std::max(cancelled, operand.norm);
  }
  const double summing = call.summing(terms);
  return {call.out.norm * gain * (ratio + call.roundoff / 2 + summing) +
          at_most(std::min(cancelled, tolerance::kUnknownCancellation * call.out.norm) * summing)};
}

Estimate estimate_error(const ModelledCall& call) {
  if (call.node.op->kind == OpKind::fused) return model_generated_kernel(call);
  switch (call.node.family()) {
    case Family::entry:
    case Family::host_read:
    case Family::move:
    case Family::choose:
    case Family::compare:
    case Family::staircase:
      return model_move(call);
    case Family::scatter:
      return model_scatter(call);
    case Family::add:
      return model_add(call);
    case Family::multiply:
      return model_multiply(call);
    case Family::divide:
      return model_divide(call);
    case Family::add_product:
      return model_add_product(call);
    case Family::add_quotient:
      return model_add_quotient(call);
    case Family::activation:
      return model_activation(call);
    case Family::exponential:
      return model_exponential(call);
    case Family::logarithm:
      return model_logarithm(call);
    case Family::power:
      return model_power(call);
    case Family::pole:
      return model_pole(call);
    case Family::sum:
      return model_sum(call);
    case Family::mean:
      return model_mean(call);
    case Family::norm:
      return model_norm(call);
    case Family::deviation:
    case Family::variance:
      return model_deviation(call);
    case Family::channel_sums:
      return model_channel_sums(call);
    case Family::scan:
      return model_scan(call);
    case Family::resample:
      return model_resample(call);
    case Family::sample:
      return model_sample(call);
    case Family::matmul:
      return model_matmul(call);
    case Family::convolution:
      return model_convolution(call);
    case Family::convolution_backward:
      return model_convolution_backward(call);
    case Family::softmax:
      return model_softmax(call);
    case Family::log_softmax:
      return model_log_softmax(call);
    case Family::softmax_backward:
      return model_softmax_backward(call);
    case Family::log_softmax_backward:
      return model_log_softmax_backward(call);
    case Family::normalise:
      return model_normalise(call);
    case Family::normalise_backward:
      return model_normalise_backward(call);
    case Family::attention:
      return model_attention(call);
    case Family::attention_backward:
      return model_attention_backward(call);
    case Family::gate_backward:
    case Family::kink_backward:
      return model_gate_backward(call);
    case Family::distance_loss:
      return model_distance_loss(call);
    case Family::sgd:
      return model_sgd(call);
    case Family::adam:
      return model_adam(call);
    case Family::decomposition:
      return model_unknown(call, condition_number(call));
    case Family::recurrent:
      return model_unknown(call, tolerance::kRecurrentGain);
    case Family::unknown:
      break;
  }
  return model_unknown(call, tolerance::kUnknownGain);
}

}  // namespace numtrace
