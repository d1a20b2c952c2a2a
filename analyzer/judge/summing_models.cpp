// Terms may cancel, so these models scale the error by the inputs and not by the output.

#include <algorithm>

#include "analyzer/judge/models.h"

namespace numtrace {
namespace {

// Each output element is the sum of `terms` elements of x.
double summed_error(const Situation& s, const Operand& x, double terms) {
  const double independent = std::max(x.error(), s.out.norm * x.ratio());
  return std::max(independent, at_most(x.error() * std::sqrt(terms))) +
         s.summing(terms) * std::max(x.norm, s.out.norm);
}

// Each output element is the sum of `terms` products of an element of x and one of y.
double dot_error(const Situation& s, const Operand& x, const Operand& y, double terms) {
  const double scale = std::max(s.out.norm, x.rms() * y.rms() * std::sqrt(terms * s.out.count));
  return scale * (std::hypot(x.ratio(), y.ratio()) + s.summing(terms));
}

// Some kernels round the product before they add the bias.
double with_bias(const Situation& s, double error, const Operand& bias) {
  return std::hypot(error, (bias.error() + s.roundoff * bias.norm / 2) * s.spread(bias));
}

}  // namespace

Estimate model_sum(const Situation& s) {
  const Operand x = s.at(0);
  return {summed_error(s, x, std::max(1.0, x.count / s.out.count))};
}

Estimate model_mean(const Situation& s) {
  const Operand x = s.at(0);
  const double terms = std::max(1.0, x.count / s.out.count);
  if (x && x.print->min >= 0) {
    const double proportional = x.norm > 0 ? s.out.norm * x.absolute / x.norm : 0;
    return {std::max(proportional, at_most(x.absolute / std::sqrt(terms))),
            x.relative + s.summing(terms)};
  }
  return {std::max(s.out.norm * x.ratio(), x.error() / std::min(terms, 3 * std::sqrt(terms))) +
          s.summing(terms) * std::max(x.norm / terms, s.out.norm)};
}

Estimate model_spread(const Situation& s) {
  const Operand x = s.at(0);
  if (!x || x.norm == 0) return {};
  const double terms = std::max(1.0, x.count / s.out.count);
  const double ratio = x.ratio() + s.summing(terms);
  if (s.op().ends_with("norm")) return {s.out.norm * x.ratio(), s.summing(terms)};
  if (s.slot() == 1) return {x.rms() * ratio * std::sqrt(s.out.count)};
  if (s.op().starts_with("std")) return {x.rms() * ratio * std::sqrt(s.out.count)};
  // A variance is off by twice the deviation times the error of each element.
  return {2 * std::sqrt(s.out.rms()) * x.rms() * ratio * std::sqrt(s.out.count) +
          s.out.norm * ratio};
}

Estimate model_scan(const Situation& s) {
  const Operand x = s.at(0);
  double length = 1;
  if (x) {
    for (const int64_t size : s.graph.sizes(x.tensor)) length = std::max(length, double(size));
  }
  return {std::sqrt(length) * (x.error() + s.roundoff * x.norm) +
          s.out.norm * (x.ratio() + s.summing(length))};
}

Estimate model_scatter(const Situation& s) {
  double absolute = 0;
  for (const Operand& x : s.in) {
    // The forward input of a backward operator gives only its shape.
    if (s.op().ends_with("backward") && x.tensor != s.in[0].tensor) continue;
    // Repeated indices are summed in the tensor's own type, in any order.
    const double rounding = 2 * s.roundoff * std::max(x.norm, s.out.norm);
    const double growth = x.norm > 0 ? std::clamp(s.out.norm / x.norm, 1.0, 1e3) : 1;
    absolute = std::hypot(absolute, x.error() * (s.in.size() == 1 ? growth : 1.5) + rounding);
  }
  return {absolute};
}

Estimate model_resample(const Situation& s) {
  const Operand x = s.at(0);
  const double terms = std::max(x.count / s.out.count, s.out.count / x.count);
  const double gain = std::max(x.norm > 0 ? s.out.norm / x.norm : 0, 1 / std::sqrt(terms));
  // Interpolation weights come from coordinates, whose rounding grows with the size.
  const double weights = s.accumulation * std::max(s.size(x, -1), s.size(s.out, -1)) / 4;
  return {gain * (x.error() + x.norm * (s.summing(terms) + s.roundoff + weights))};
}

double sampling_shift(const Situation& s) {
  const Operand image = s.named({"input", "self"});
  const double pixels = std::max(s.size(image, -1), s.size(image, -2));
  return (s.named({"grid"}).error_each() + s.accumulation) * pixels / 2;
}

// Neighbouring pixels may differ by as much as they are large.
Estimate model_sample(const Situation& s) {
  const double ratio = s.named({"input", "self"}).ratio() + s.named({"grad_output"}).ratio();
  return {2 * s.out.norm * (ratio + sampling_shift(s) + s.roundoff)};
}

Estimate model_distance_loss(const Situation& s) {
  const Operand x = s.named({"self"});
  const Operand target = s.named({"target"});
  if (!x || !target) return model_multiply(s);
  const double gap = measure(s.graph.tensors[x.tensor], s.graph.tensors[target.tensor]).absolute;
  const double error = std::hypot(x.error(), target.error());
  const double ratio = error == 0 ? 0 : error / std::max(gap, error);
  return {s.out.norm * (2 * ratio + s.named({"grad_output"}).ratio() + s.roundoff +
                        s.summing(x.count / s.out.count))};
}

Estimate model_matmul(const Situation& s) {
  // addmm and its kin take the bias first; linear and the vendor kernels take it last.
  const bool bias_first = s.op().starts_with("add") || s.op() == "baddbmm";
  const size_t first = bias_first && s.in.size() > 2 ? 1 : 0;
  const Operand x = s.at(first);
  const double error = s.argument("alpha", 1) * dot_error(s, x, s.at(first + 1), s.size(x, -1));
  return {with_bias(s, error, first == 1 ? s.at(0) : s.named({"bias", "B"}))};
}

Estimate model_convolution(const Situation& s) {
  const Operand weight = s.at(1);
  const double terms = weight.count / s.size(s.out, 1);
  // Winograd and FFT algorithms round several times more than a plain sum.
  const double error = dot_error(s, s.at(0), weight, terms) + 2 * s.summing(terms) * s.out.norm;
  return {with_bias(s, error, s.at(2))};
}

Estimate model_convolution_backward(const Situation& s) {
  const Operand gradient = s.at(0);
  const double positions = gradient.count / s.size(gradient, 1);
  if (s.slot() == 0) return {2 * dot_error(s, gradient, s.at(2), s.at(2).count / s.size(s.out, 1))};
  if (s.slot() == 1) return {2 * dot_error(s, gradient, s.at(1), positions)};
  return {summed_error(s, gradient, positions) + s.roundoff * gradient.norm};
}

}  // namespace numtrace
