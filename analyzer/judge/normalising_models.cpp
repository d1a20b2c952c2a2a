#include <algorithm>

#include "analyzer/judge/models.h"

namespace numtrace {
namespace {

// The error of the logits that count, which are the largest.
double logit_error(const Situation& s, const Operand& x) {
  if (!x) return 0;
  const double top = std::max(x.rms(), std::min(x.peak(), 4 * std::abs(x.print->max)) / 3);
  const double proportional = (x.ratio() + s.accumulation) * std::min(top, x.peak());
  return std::max(x.absolute / std::sqrt(x.count), proportional);
}

// A normalisation's own note of 1 / deviation: its last returned side output.
Operand returned_scale(const Situation& s) {
  const uint32_t slot = s.op().ends_with("rms_norm") ? 1 : 2;
  for (const Index output : s.graph.outputs(s.node)) {
    const Tensor& tensor = s.graph.tensors[output];
    if (tensor.is_side_output && s.graph.value(output).index == slot && tensor.print != nullptr &&
        tensor.print->max > 0) {
      return Operand::of(s.graph, output);
    }
  }
  return {};
}

// How much a normalisation magnifies its input.
double magnification(const Situation& s, const Operand& x, const Operand& scale) {
  if (scale) return std::max(scale.rms(), at_most(scale.peak()));
  const double epsilon = s.argument("eps", 1e-5);
  if (const Operand variance = s.named({"running_var"})) {
    return 1 / std::sqrt(std::max(variance.print->min, variance.rms() / 25) + epsilon);
  }
  return x ? 1 / std::hypot(standard_deviation(*x.print), std::sqrt(epsilon)) : 1;
}

double weight_scale(const Operand& weight) {
  return weight ? std::max(weight.rms(), at_most(weight.peak())) : 1;
}

// The error of one attention score.
double score_error(const Situation& s) {
  const Operand query = s.named({"query"});
  const Operand key = s.named({"key"});
  const double width = s.size(query, -1);
  const double scale = s.argument("scale", 1 / std::sqrt(width));
  // The scores that count are about twice the typical one.
  const double score = 2 * scale * std::sqrt(width) * query.rms() * key.rms();
  return score * (std::hypot(query.ratio(), key.ratio()) + s.summing(width)) +
         s.named({"attn_mask", "attn_bias"}).error_each();
}

}  // namespace

Estimate model_softmax(const Situation& s) {
  return {s.out.norm * logit_error(s, s.at(0)), s.summing(s.size(s.out, -1))};
}

Estimate model_log_softmax(const Situation& s) {
  const Operand x = s.at(0);
  // Some kernels round the maximum and the log of the sum to the tensor's type.
  const double each = logit_error(s, x) + s.roundoff * x.rms() + s.summing(s.size(x, -1));
  return {std::hypot(x.error() * std::sqrt(s.out.count / x.count), each * std::sqrt(s.out.count))};
}

Estimate model_softmax_backward(const Situation& s) {
  const Operand gradient = s.at(0);
  const Operand y = s.at(1);
  const double scale = std::max(s.out.norm, gradient.rms() * y.norm);
  const double ratio = std::hypot(gradient.ratio(), 2 * y.ratio()) + s.roundoff;
  return {std::max(scale * ratio, at_most(gradient.error() * y.peak()) / 2)};
}

Estimate model_log_softmax_backward(const Situation& s) {
  const Operand gradient = s.at(0);
  const Operand y = s.at(1);
  // Only entries near zero weigh anything once they are exponentiated.
  const double each = y.absolute / std::sqrt(y.count) + y.relative * std::min(y.rms(), 8.0);
  const double scale = std::max(s.out.norm, gradient.norm);
  return {std::hypot(2 * gradient.error(), scale * (each + s.roundoff))};
}

Estimate model_normalise(const Situation& s) {
  const Operand x = s.at(0);
  const Operand scale = returned_scale(s);
  const double gain = magnification(s, x, scale);
  const double terms = scale ? x.count / scale.count : s.size(x, -1);
  const double each = x.error_each() + x.rms() * s.summing(terms);
  if (s.out.tensor == scale.tensor) return {s.out.norm * (gain * each + s.summing(terms))};
  if (s.out.count != x.count || s.slot() != 0 || !s.output_name().empty()) {
    const bool is_variance = s.output_name().ends_with("var");
    const double before = s.named({s.output_name()}).error();
    return {before + each * std::sqrt(s.out.count) * (is_variance ? 2 * x.rms() : 1)};
  }
  const Operand weight = s.named({"weight"});
  const Operand bias = s.named({"bias"});
  const double centre = s.named({"running_mean"}).error_each();
  // Kernels that fold the mean into a shift round that shift in the tensor's type.
  const double folded = s.roundoff * x.rms() / 2;
  const double carried =
      (each + centre + folded) * gain * weight_scale(weight) * std::sqrt(x.count);
  const double proportional = s.out.norm * (weight.ratio() + s.named({"running_var"}).ratio());
  return {std::hypot(carried, proportional, bias.error() * s.spread(bias))};
}

Estimate model_normalise_backward(const Situation& s) {
  const Operand gradient = s.at(0);
  const Operand x = s.named({"input"});
  const Operand scale = s.named({"rstd", "save_invstd", "save_var"});
  const Operand weight = s.named({"weight"});
  const double gain = magnification(s, x, scale);
  const double offset = std::max(1.0, x.rms() * gain);
  const double terms = x.count / (s.slot() == 0 ? scale.count : s.out.count);
  const double carried = std::hypot(gradient.ratio(), scale.ratio(), weight.ratio()) +
                         gain * (x.error_each() + s.named({"mean", "save_mean"}).error_each());
  const double rounding = offset * (s.roundoff + offset * s.summing(terms));
  if (s.slot() == 0) {
    return {(carried + rounding) *
            std::max(s.out.norm, gradient.norm * gain * weight_scale(weight))};
  }
  // Inherited errors may line up over the rows. Some kernels keep partial sums in the tensor's
  // type.
  const double scale_of_sum = std::max(s.out.norm, gradient.norm);
  const double partial_sums = s.roundoff * std::min(std::sqrt(terms) / 4, 3.0);
  return {scale_of_sum *
          (carried * std::max(1.0, std::pow(terms, 0.25) / 2) + rounding + partial_sums)};
}

Estimate model_attention(const Situation& s) {
  if (s.slot() != 0) return {std::sqrt(s.out.count) * (score_error(s) + s.roundoff)};
  const Operand value = s.named({"value"});
  // Averaging shrinks the output, and the error less so.
  const double scale = std::max(s.out.norm, value.rms() * std::sqrt(s.out.count) / 3);
  return {scale * (std::hypot(value.ratio(), score_error(s)) + s.roundoff)};
}

Estimate model_attention_backward(const Situation& s) {
  const Operand gradient = s.at(0);
  const Operand query = s.named({"query"});
  const Operand key = s.named({"key"});
  const Operand value = s.named({"value"});
  const double ratio = std::hypot(gradient.ratio(), value.ratio(), s.named({"out"}).ratio()) +
                       std::hypot(query.ratio(), key.ratio()) + s.roundoff +
                       std::hypot(score_error(s), s.named({"logsumexp"}).error_each());
  const double width = s.size(query, -1);
  const double through_scores = s.argument("scale", 1 / std::sqrt(width)) * std::sqrt(width) *
                                value.rms() * (s.slot() == 0 ? key.rms() : query.rms());
  const double scale = gradient.norm * (s.slot() == 2 ? 1 : through_scores) / 3;
  return {ratio * std::max(s.out.norm, scale)};
}

}  // namespace numtrace
