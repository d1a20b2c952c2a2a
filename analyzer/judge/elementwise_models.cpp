#include <algorithm>
#include <limits>

#include "analyzer/judge/models.h"

namespace numtrace {
namespace {

double nearest_pole(const Operand& operand) {
  return std::max(operand.print->min_magnitude, std::numeric_limits<double>::min());
}

// The absolute error of `factor`, carried into a product with something of this rms and peak.
double scaled_error(const Situation& s, const Operand& factor, double rms, double peak) {
  return factor.absolute * s.spread(factor) * std::max(rms, at_most(peak));
}

Estimate product(const Situation& s, const Operand& x, const Operand& y) {
  return {std::hypot(scaled_error(s, x, y.rms(), y.peak()), scaled_error(s, y, x.rms(), x.peak())),
          std::hypot(x.relative, y.relative)};
}

// `peak` and `norm` are the quotient's. Next to a pole it may be wholly wrong, but no more.
Estimate quotient(const Situation& s, const Operand& x, const Operand& y, double peak,
                  double norm) {
  const double worst =
      (x.absolute * s.spread(x) + y.absolute * s.spread(y) * peak) / nearest_pole(y);
  const double typical = y.norm > 0 ? x.absolute * s.spread(x) / y.rms() : 0;
  const double proportional = y.norm > 0 ? norm * y.absolute / y.norm : 0;
  return {std::max({typical, proportional, at_most(std::min(worst, 4 * norm))}),
          std::hypot(x.relative, y.relative)};
}

// self + term. Fused multiply-add rounds the term in one run only.
Estimate plus_term(const Situation& s, const Estimate& term, double term_norm) {
  const Operand self = s.at(0);
  const double scale = s.argument("value", s.argument("scalars", 1));
  const bool one_sign = self.print->min >= 0 && s.in[1].print->hash == s.in[2].print->hash;
  const double relative = term.relative + s.roundoff;
  if (one_sign) {
    return {std::hypot(self.absolute, scale * term.absolute), std::max(self.relative, relative)};
  }
  return {
      std::hypot(self.error() * s.spread(self), scale * (term.absolute + relative * term_norm))};
}

}  // namespace

Estimate model_move(const Situation& s) {
  Estimate estimate;
  for (const Operand& operand : s.in) {
    estimate.absolute = std::hypot(estimate.absolute, operand.absolute * s.spread(operand));
    estimate.relative = std::max(estimate.relative, operand.relative);
  }
  // Picking a few of many elements picks little of their error, unless it sits just there.
  if (s.in.size() == 1 && s.in[0].count > s.out.count && s.in[0].norm > 0) {
    const double share = estimate.absolute * std::sqrt(s.out.count / s.in[0].count);
    const double proportional = s.out.norm * s.in[0].absolute / s.in[0].norm;
    estimate.absolute = std::max({share, proportional, at_most(estimate.absolute)});
  }
  return estimate;
}

Estimate model_add(const Situation& s) {
  const double alpha = s.argument("alpha", s.argument("weight", 1));
  const bool is_lerp = s.op() == "lerp";
  Estimate proportional;
  double absolute = 0;
  bool one_sign = s.op() != "sub" && s.op() != "rsub";
  double terms = 0;
  for (size_t i = 0; i < s.in.size(); ++i) {
    const Operand& operand = s.in[i];
    const double scale = s.spread(operand) * (i == 1 ? alpha : 1);
    const double rounding = (i == 1 && alpha != 1) || is_lerp ? s.roundoff : 0;
    absolute = std::hypot(absolute, scale * (operand.error() + rounding * operand.norm));
    proportional.absolute = std::hypot(proportional.absolute, scale * operand.absolute);
    proportional.relative = std::max(proportional.relative, operand.relative + rounding);
    one_sign &= operand.print->min >= 0;
    terms = std::max(terms, scale * operand.norm);
  }
  // Without cancellation, proportional error stays proportional.
  const bool no_cancellation = one_sign && s.out.print->min >= 0 && s.out.norm >= terms / 2;
  return no_cancellation ? proportional : Estimate{absolute};
}

Estimate model_multiply(const Situation& s) {
  Estimate estimate;
  if (s.in.size() == 2) estimate = product(s, s.in[0], s.in[1]);
  for (const Operand& operand : s.in) {
    if (operand.norm == 0) continue;
    estimate.absolute = std::max(estimate.absolute, s.out.norm * operand.absolute / operand.norm);
    estimate.relative = std::max(estimate.relative, operand.relative);
  }
  // The factor is a number or a mask. What a mask lets through may hold all the error.
  if (s.in.size() == 1 && s.node.input_count > 1) {
    estimate.absolute = std::max(estimate.absolute, scaled_error(s, s.in[0], 0, 2));
  }
  return estimate;
}

Estimate model_divide(const Situation& s) {
  if (s.in.size() != 2) return model_multiply(s);
  Estimate estimate = quotient(s, s.in[0], s.in[1], s.out.peak(), s.out.norm);
  estimate.absolute =
      std::max(estimate.absolute, s.out.norm * (s.in[0].ratio() - s.in[0].relative));
  return estimate;
}

Estimate model_add_product(const Situation& s) {
  if (s.in.size() < 3) return model_add(s);
  const double norm = s.in[1].norm * s.spread(s.in[1]) * std::sqrt(s.in[2].rms() * s.in[2].peak());
  return plus_term(s, product(s, s.in[1], s.in[2]), norm);
}

Estimate model_add_quotient(const Situation& s) {
  if (s.in.size() < 3 || s.in[2].norm == 0) return model_add(s);
  // The quotient is not recorded. In optimizers, numerator and denominator grow together.
  const double each = std::max(s.in[1].rms() / s.in[2].rms(), s.in[1].peak() / s.in[2].peak());
  const double norm = each * std::sqrt(s.out.count);
  constexpr double kPeakOverRms = 4;
  return plus_term(s, quotient(s, s.in[1], s.in[2], kPeakOverRms * each, norm), norm);
}

Estimate model_gentle(const Situation& s) {
  double absolute = 0;
  double scale = 0;
  for (const Operand& operand : s.in) {
    absolute = std::hypot(absolute, operand.error() * s.spread(operand));
    scale = std::max(scale, std::min(operand.norm * s.spread(operand), std::sqrt(s.out.count)));
  }
  // Forms like 1 + erf(x) round on the scale of 1, however small the result.
  return {std::hypot(absolute, s.accumulation * scale)};
}

Estimate model_exponential(const Situation& s) {
  const Operand x = s.at(0);
  // Far below zero the result is nothing, whatever the error.
  const double reach = std::min(x.peak(), std::max(x ? x.print->max : 0, 8.0));
  const double slope = std::max(s.out.rms(), at_most(s.out.peak())) + (s.op() == "expm1" ? 1 : 0);
  return {x.absolute * slope + s.out.norm * (x.relative * std::min(reach, 2 * x.rms())),
          s.accumulation * reach};
}

Estimate model_logarithm(const Situation& s) {
  const Operand x = s.at(0);
  if (!x) return {};
  const double pole = s.op() == "log1p" ? std::max(1 + x.print->min, 1e-30) : nearest_pole(x);
  const double worst = std::min(x.absolute / pole, 4 * (s.out.norm + std::sqrt(x.count)));
  return {at_most(worst) + std::sqrt(x.count) * (x.ratio() + s.accumulation)};
}

Estimate model_power(const Situation& s) {
  const Operand x = s.at(0);
  if (!x || x.norm == 0) return {};
  if (const Operand exponent = s.named({"exponent"})) {
    // The log of the result is exponent * log(base), and is known to that product's precision.
    const Operand base = s.named({"self"});
    const double log_range = std::max(1.0, std::abs(std::log(std::max(s.out.peak(), 1e-30))));
    const double from_base =
        base ? exponent.peak() * std::max(base.ratio(), at_most(base.absolute / nearest_pole(base)))
             : 0;
    return {s.out.norm *
            (2 * log_range * (exponent.ratio() + s.roundoff) + std::min(from_base, 1.0))};
  }
  const std::string_view op = s.op();
  const double power = op == "sqrt" || op == "rsqrt" ? 0.5
                       : op == "reciprocal"          ? 1
                                                     : s.argument("exponent", 2);
  // The slope is power * out / x, and is steepest at one end of the range.
  const bool grows = std::abs(std::pow(x.peak(), power) - s.out.peak()) <= s.out.peak() / 8;
  double worst =
      x.absolute * power * s.out.peak() / (grows && power >= 1 ? x.peak() : nearest_pole(x));
  if (grows && power < 1) {
    worst = std::min(x.absolute * power * std::pow(nearest_pole(x), power - 1),
                     std::pow(x.absolute, power) * std::pow(x.count, (1 - power) / 2));
  }
  const double typical = power * s.out.norm * x.absolute / x.norm;
  return {std::max(typical, at_most(std::min(worst, 4 * s.out.norm))), power * x.relative};
}

Estimate model_pole(const Situation& s) {
  const Operand x = s.at(0);
  // Near a pole the slope goes with the square of the result; near the end of the domain at 1,
  // with the inverse of the distance to it.
  const double to_end = std::max(std::abs(1 - x.peak()), x.error_each());
  const double slope =
      std::max(1 + s.out.peak() * s.out.peak(), x.peak() <= 1 && to_end > 0 ? 1 / to_end : 0);
  const double error = x.error() + s.accumulation * x.norm;
  return {std::max(3 * s.out.norm * x.ratio(), at_most(std::min(error * slope, 4 * s.out.norm)))};
}

Estimate model_gate_backward(const Situation& s) {
  const Operand gradient = s.at(0);
  const Operand x = s.at(1);
  // tanh and sigmoid take 1 - y, which rounds on the scale of 1.
  const double slope_error = x.error() + s.roundoff * std::min(x.norm, std::sqrt(x.count)) / 2;
  const bool flat = s.op() == "threshold_backward" || s.op() == "hardtanh_backward" ||
                    s.op() == "leaky_relu_backward";
  const double carried =
      flat ? 0 : slope_error * std::max(gradient.rms(), at_most(gradient.peak()));
  return {std::hypot(gradient.error(), carried)};
}

Estimate model_sgd(const Situation& s) {
  const Operand gradient = s.named({"grads"});
  const Operand momentum = s.named({"momentum_buffer_list"});
  const double step =
      std::hypot(gradient.error(), momentum.error()) + s.roundoff * (gradient.norm + momentum.norm);
  const Operand weight = s.named({"self"});
  if (s.output_name() != "self") return {step + s.argument("weight_decay", 0) * weight.error()};
  return {std::hypot(weight.error(), s.argument("lr", 1) * step)};
}

Estimate model_adam(const Situation& s) {
  const Operand gradient = s.named({"grads"});
  const Operand mean = s.named({"exp_avgs"});
  const Operand square = s.named({"exp_avg_sqs", "state_sums"});
  const double mean_error =
      std::hypot(gradient.error(), mean.error()) + s.roundoff * (gradient.norm + mean.norm);
  const std::string_view name = s.output_name();
  if (name == "grads" || name == "exp_avgs") return {mean_error};
  if (name != "self") {
    const double fresh = 2 * gradient.error() * gradient.peak() * (1 - s.argument("beta2", 0));
    return {std::hypot(square.error(), fresh), s.roundoff};
  }
  // An element's update is about lr whatever its gradient's size, so one that is mostly rounding
  // noise may go either way.
  const double smallest = s.argument("eps", 1e-8) + (square ? std::sqrt(square.print->min) : 0);
  const double full = 2 * std::sqrt(s.out.count);
  const double worst = std::min(full, std::hypot(gradient.error(), mean.error()) / smallest);
  const double typical = full * (gradient.ratio() + mean.ratio() + square.ratio() + s.roundoff);
  return {std::hypot(s.named({"self"}).error(),
                     s.argument("lr", 1) * std::max(at_most(2 * worst), std::min(full, typical)))};
}

}  // namespace numtrace
