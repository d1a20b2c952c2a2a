// Terms may cancel, so these models scale the error by the inputs and not by the output.

#include <algorithm>

#include "analyzer/models/models.h"

namespace numtrace {
namespace {

// Each output element is the sum of `terms` elements of x.
double summed_error(const ModelledCall& call, const Operand& x, double terms) {
  const double independent = std::max(x.error(), call.out.norm * x.ratio());
  return std::max(independent, at_most(x.error() * std::sqrt(terms))) +
         call.summing(terms) * std::max(x.norm, call.out.norm);
}

// Each output element is the sum of `terms` products of an element of x and one of y.
double dot_error(const ModelledCall& call, const Operand& x, const Operand& y, double terms) {
  const double scale =
      std::max(call.out.norm, x.rms() * y.rms() * std::sqrt(terms * call.out.count));
  return scale * (std::hypot(x.ratio(), y.ratio()) + call.summing(terms));
}

// 8-bit factors come with scales of their own.
Operand scaled(Operand factor, const Operand& scale) {
  if (!scale) return factor;
  factor.norm *= scale.rms();
  factor.absolute *= scale.rms();
  factor.relative += scale.ratio();
  return factor;
}

// Some kernels round the product before they add the bias.
double with_bias(const ModelledCall& call, double error, const Operand& bias) {
  return std::hypot(error, (bias.error() + call.roundoff * bias.norm / 2) * call.broadcast(bias));
}

}  // namespace

Estimate model_sum(const ModelledCall& call) {
  const Operand x = call.at(0);
  return {summed_error(call, x, std::max(1.0, x.count / call.out.count))};
}

Estimate model_mean(const ModelledCall& call) {
  const Operand x = call.at(0);
  const double terms = std::max(1.0, x.count / call.out.count);
  if (x && x.fingerprint->min >= 0) {
    const double proportional = x.norm > 0 ? call.out.norm * x.absolute / x.norm : 0;
    return {std::max(proportional, at_most(x.absolute / std::sqrt(terms))),
            x.relative + call.summing(terms)};
  }
  return {std::max(call.out.norm * x.ratio(), x.error() / std::min(terms, 3 * std::sqrt(terms))) +
          call.summing(terms) * std::max(x.norm / terms, call.out.norm)};
}

Estimate model_norm(const ModelledCall& call) {
  const Operand x = call.at(0);
  return {call.out.norm * x.ratio(), call.summing(x.count / call.out.count)};
}

Estimate model_deviation(const ModelledCall& call) {
  const Operand x = call.at(0);
  const double ratio = x.ratio() + call.summing(x.count / call.out.count);
  const double each = x.rms() * ratio * std::sqrt(call.out.count);
  if (call.slot() == 1 || call.node.family() == Family::deviation) return {each};
  // A variance is off by twice the deviation times the error of each element.
  return {2 * std::sqrt(call.out.rms()) * each + call.out.norm * ratio};
}

// Means and inverse deviations, or sums of a gradient and of its products with the input.
Estimate model_channel_sums(const ModelledCall& call) {
  const Operand x = call.at(0);
  if (!x) return {};
  const double deviation = standard_deviation(*x.fingerprint);
  const double offset = deviation > 0 ? x.rms() / deviation : 1;
  const double proportional = model_unknown(call, tolerance::kUnknownGain * offset).absolute;
  const double terms = std::max(1.0, x.count / call.out.count);
  if (!call.named({"grad_out"})) return {proportional + summed_error(call, x, terms) / terms};
  const Operand input = call.named({"input"});
  return {proportional + summed_error(call, x, terms) * std::max(1.0, input.rms()) +
          x.norm * input.error_each()};
}

Estimate model_scan(const ModelledCall& call) {
  const Operand x = call.at(0);
  double length = 1;
  if (x) {
    for (const int64_t size : call.graph.sizes(x.tensor)) length = std::max(length, double(size));
  }
  return {std::sqrt(length) * (x.error() + call.roundoff * x.norm) +
          call.out.norm * (x.ratio() + call.summing(length))};
}

Estimate model_scatter(const ModelledCall& call) {
  double absolute = 0;
  for (const Operand& x : call.in) {
    // The forward input of a backward operator gives only its shape.
    if (call.has(kGradientOnly) && x.tensor != call.in[0].tensor) continue;
    // Repeated indices are summed in the tensor's own type, in any order.
    const double order = std::max(2.0, std::sqrt(x.count / call.out.count) / 4);
    const double rounding = order * call.roundoff * std::max(x.norm, call.out.norm);
    const double growth = x.norm > 0 ? std::clamp(call.out.norm / x.norm, 1.0, 1e3) : 1;
    absolute = std::hypot(absolute, x.error() * (call.in.size() == 1 ? growth : 1.5) + rounding);
  }
  return {absolute};
}

Estimate model_resample(const ModelledCall& call) {
  const Operand x = call.at(0);
  const double terms = std::max(x.count / call.out.count, call.out.count / x.count);
  const double gain = std::max(x.norm > 0 ? call.out.norm / x.norm : 0, 1 / std::sqrt(terms));
  // Interpolation weights come from coordinates, whose rounding grows with the size.
  const double weights =
      call.accumulation * std::max(call.size(x, -1), call.size(call.out, -1)) / 4;
  return {gain * (x.error() + x.norm * (call.summing(terms) + call.roundoff + weights))};
}

double sampling_shift(const ModelledCall& call) {
  const Operand image = call.named({"input", "self"});
  const double pixels = std::max(call.size(image, -1), call.size(image, -2));
  return (call.named({"grid"}).error_each() + call.accumulation) * pixels / 2;
}

// Neighbouring pixels may differ by as much as they are large.
Estimate model_sample(const ModelledCall& call) {
  const double ratio = call.named({"input", "self"}).ratio() + call.named({"grad_output"}).ratio();
  return {2 * call.out.norm * (ratio + sampling_shift(call) + call.roundoff)};
}

Estimate model_distance_loss(const ModelledCall& call) {
  const Operand x = call.named({"self"});
  const Operand target = call.named({"target"});
  if (!x || !target) return model_multiply(call);
  const double gap =
      measure(call.graph.tensors[x.tensor].numbers(), call.graph.tensors[target.tensor].numbers())
          .absolute;
  const double error = std::hypot(x.error(), target.error());
  const double ratio = error == 0 ? 0 : error / std::max(gap, error);
  return {call.out.norm * (2 * ratio + call.named({"grad_output"}).ratio() + call.roundoff +
                           call.summing(x.count / call.out.count))};
}

Estimate model_matmul(const ModelledCall& call) {
  // addmm and its kin take the bias first; linear and the vendor kernels take it last.
  const size_t first = call.has(kBiasFirst) && call.in.size() > 2 ? 1 : 0;
  const Operand x = scaled(call.at(first), call.named({"scale_a"}));
  const Operand y = scaled(call.at(first + 1), call.named({"scale_b"}));
  const double error = call.argument("alpha", 1) * dot_error(call, x, y, call.size(x, -1));
  return {with_bias(call, error, first == 1 ? call.at(0) : call.named({"bias", "B"}))};
}

Estimate model_convolution(const ModelledCall& call) {
  const Operand weight = call.at(1);
  const double terms = weight.count / call.size(call.out, 1);
  // Winograd and FFT algorithms round several times more than a plain sum.
  const double error =
      dot_error(call, call.at(0), weight, terms) + 2 * call.summing(terms) * call.out.norm;
  return {with_bias(call, error, call.at(2))};
}

Estimate model_convolution_backward(const ModelledCall& call) {
  const Operand gradient = call.at(0);
  const double positions = gradient.count / call.size(gradient, 1);
  if (call.slot() == 0)
    return {2 * dot_error(call, gradient, call.at(2), call.at(2).count / call.size(call.out, 1))};
  if (call.slot() == 1) return {2 * dot_error(call, gradient, call.at(1), positions)};
  return {summed_error(call, gradient, positions) + call.roundoff * gradient.norm};
}

}  // namespace numtrace
