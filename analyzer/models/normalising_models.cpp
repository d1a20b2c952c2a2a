#include <algorithm>

#include "analyzer/models/models.h"

namespace numtrace {
namespace {

// The error of the logits that count, which are the largest.
double logit_error(const ModelledCall& call, const Operand& x) {
  if (!x) return 0;
  const double top = std::max(x.rms(), std::min(x.peak(), 4 * std::abs(x.fingerprint->max)) / 3);
  const double proportional = (x.ratio() + call.accumulation) * std::min(top, x.peak());
  return std::max(x.absolute / std::sqrt(x.count), proportional);
}

// A normalisation's own note of 1 / deviation: its last returned side output.
Operand returned_scale(const ModelledCall& call) {
  const uint32_t slot = call.has(kKeepsNoMean) ? 1 : 2;
  for (const Index output : call.graph.outputs(call.node)) {
    const Tensor& tensor = call.graph.tensors[output];
    if (tensor.is_side_output && call.graph.value(output).index == slot &&
        tensor.fingerprint != nullptr && tensor.fingerprint->max > 0) {
      return Operand::of(call.graph, output);
    }
  }
  return {};
}

// How much a normalisation magnifies its input.
double magnification(const ModelledCall& call, const Operand& x, const Operand& scale) {
  if (scale) return std::max(scale.rms(), at_most(scale.peak()));
  const double epsilon = call.argument("eps", 1e-5);
  if (const Operand variance = call.named({"running_var"})) {
    return 1 / std::sqrt(std::max(variance.fingerprint->min, variance.rms() / 25) + epsilon);
  }
  return x ? 1 / std::hypot(standard_deviation(*x.fingerprint), std::sqrt(epsilon)) : 1;
}

double weight_scale(const Operand& weight) {
  return weight ? std::max(weight.rms(), at_most(weight.peak())) : 1;
}

// The error of one attention score.
double score_error(const ModelledCall& call) {
  const Operand query = call.named({"query"});
  const Operand key = call.named({"key"});
  const double width = call.size(query, -1);
  const double scale = call.argument("scale", 1 / std::sqrt(width));
  // The scores that count are about twice the typical one.
  const double score = 2 * scale * std::sqrt(width) * query.rms() * key.rms();
  return score * (std::hypot(query.ratio(), key.ratio()) + call.summing(width)) +
         call.named({"attn_mask", "attn_bias"}).error_each();
}

}  // namespace

Estimate model_softmax(const ModelledCall& call) {
  return {call.out.norm * logit_error(call, call.at(0)), call.summing(call.size(call.out, -1))};
}

Estimate model_log_softmax(const ModelledCall& call) {
  const Operand x = call.at(0);
  // Some kernels round the maximum and the log of the sum to the tensor's type.
  const double each =
      logit_error(call, x) + call.roundoff * x.rms() + call.summing(call.size(x, -1));
  return {std::hypot(x.error() * std::sqrt(call.out.count / x.count),
                     each * std::sqrt(call.out.count))};
}

Estimate model_softmax_backward(const ModelledCall& call) {
  const Operand gradient = call.at(0);
  const Operand y = call.at(1);
  const double scale = std::max(call.out.norm, gradient.rms() * y.norm);
  const double ratio = std::hypot(gradient.ratio(), 2 * y.ratio()) + call.roundoff;
  return {std::max(scale * ratio, at_most(gradient.error() * y.peak()) / 2)};
}

Estimate model_log_softmax_backward(const ModelledCall& call) {
  const Operand gradient = call.at(0);
  const Operand y = call.at(1);
  // Only entries near zero weigh anything once they are exponentiated.
  const double each = y.absolute / std::sqrt(y.count) + y.relative * std::min(y.rms(), 8.0);
  const double scale = std::max(call.out.norm, gradient.norm);
  return {std::hypot(2 * gradient.error(), scale * (each + call.roundoff))};
}

Estimate model_normalise(const ModelledCall& call) {
  const Operand x = call.at(0);
  const Operand scale = returned_scale(call);
  const double gain = magnification(call, x, scale);
  const double terms = scale ? x.count / scale.count : call.size(x, -1);
  const double each = x.error_each() + x.rms() * call.summing(terms);
  if (call.out.tensor == scale.tensor) return {call.out.norm * (gain * each + call.summing(terms))};
  if (call.out.count != x.count || call.slot() != 0 || !call.output_name().empty()) {
    const bool is_variance = call.output_name().ends_with("var");
    const double before = call.named({call.output_name()}).error();
    return {before + each * std::sqrt(call.out.count) * (is_variance ? 2 * x.rms() : 1)};
  }
  const Operand weight = call.named({"weight"});
  const Operand bias = call.named({"bias"});
  const double centre = call.named({"running_mean"}).error_each();
  // Kernels that fold the mean into a shift round that shift in the tensor's type.
  const double folded = call.roundoff * x.rms() / 2;
  const double carried =
      (each + centre + folded) * gain * weight_scale(weight) * std::sqrt(x.count);
  const double proportional =
      call.out.norm * (weight.ratio() + call.named({"running_var"}).ratio());
  return {std::hypot(carried, proportional, bias.error() * call.broadcast(bias))};
}

Estimate model_normalise_backward(const ModelledCall& call) {
  const Operand gradient = call.at(0);
  const Operand x = call.named({"input"});
  const Operand scale = call.named({"rstd", "save_invstd", "save_var"});
  const Operand weight = call.named({"weight"});
  const double gain = magnification(call, x, scale);
  const double offset = std::max(1.0, x.rms() * gain);
  const double terms = x.count / (call.slot() == 0 ? scale.count : call.out.count);
  const double carried = std::hypot(gradient.ratio(), scale.ratio(), weight.ratio()) +
                         gain * (x.error_each() + call.named({"mean", "save_mean"}).error_each());
  const double rounding = offset * (call.roundoff + offset * call.summing(terms));
  if (call.slot() == 0) {
    return {(carried + rounding) *
            std::max(call.out.norm, gradient.norm * gain * weight_scale(weight))};
  }
  // Inherited errors may line up over the rows. Some kernels keep partial sums in the tensor's
  // type.
  const double scale_of_sum = std::max(call.out.norm, gradient.norm);
  const double partial_sums = call.roundoff * std::min(std::sqrt(terms) / 4, 3.0);
  return {scale_of_sum *
          (carried * std::max(1.0, std::pow(terms, 0.25) / 2) + rounding + partial_sums)};
}

Estimate model_attention(const ModelledCall& call) {
  if (call.slot() != 0) return {std::sqrt(call.out.count) * (score_error(call) + call.roundoff)};
  const Operand value = call.named({"value"});
  // Averaging shrinks the output, and the error less so.
  const double scale = std::max(call.out.norm, value.rms() * std::sqrt(call.out.count) / 3);
  return {scale * (std::hypot(value.ratio(), score_error(call)) + call.roundoff)};
}

Estimate model_attention_backward(const ModelledCall& call) {
  const Operand gradient = call.at(0);
  const Operand query = call.named({"query"});
  const Operand key = call.named({"key"});
  const Operand value = call.named({"value"});
  const double ratio = std::hypot(gradient.ratio(), value.ratio(), call.named({"out"}).ratio()) +
                       std::hypot(query.ratio(), key.ratio()) + call.roundoff +
                       std::hypot(score_error(call), call.named({"logsumexp"}).error_each());
  const double width = call.size(query, -1);
  const double through_scores = call.argument("scale", 1 / std::sqrt(width)) * std::sqrt(width) *
                                value.rms() * (call.slot() == 0 ? key.rms() : query.rms());
  const double scale = gradient.norm * (call.slot() == 2 ? 1 : through_scores) / 3;
  return {ratio * std::max(call.out.norm, scale)};
}

}  // namespace numtrace
