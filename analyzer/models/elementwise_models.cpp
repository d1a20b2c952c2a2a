#include <algorithm>
#include <limits>

#include "analyzer/models/models.h"

namespace numtrace {
namespace {

double nearest_pole(const Operand& operand) {
  return std::max(operand.fingerprint->min_magnitude, std::numeric_limits<double>::min());
}

// The absolute error of `factor`, carried into a product with something of this rms and peak.
double scaled_error(const ModelledCall& call, const Operand& factor, double rms, double peak) {
  return factor.absolute * call.broadcast(factor) * std::max(rms, at_most(peak));
}

Estimate product(const ModelledCall& call, const Operand& x, const Operand& y) {
  return {std::hypot(scaled_error(call, x, y.rms(), y.peak()),
                     scaled_error(call, y, x.rms(), x.peak())),
          std::hypot(x.relative, y.relative)};
}

// `peak` and `norm` are the quotient'call. Next to a pole it may be wholly wrong, but no more.
Estimate quotient(const ModelledCall& call, const Operand& x, const Operand& y, double peak,
                  double norm) {
  const double worst =
      (x.absolute * call.broadcast(x) + y.absolute * call.broadcast(y) * peak) / nearest_pole(y);
  const double typical = y.norm > 0 ? x.absolute * call.broadcast(x) / y.rms() : 0;
  const double proportional = y.norm > 0 ? norm * y.absolute / y.norm : 0;
  return {std::max({typical, proportional, at_most(std::min(worst, 4 * norm))}),
          std::hypot(x.relative, y.relative)};
}

// self + term. Fused multiply-add rounds the term in one run only.
Estimate plus_term(const ModelledCall& call, const Estimate& term, double term_norm) {
  const Operand self = call.at(0);
  const double scale = call.argument("value", call.argument("scalars", 1));
  const bool one_sign =
      self.fingerprint->min >= 0 && call.in[1].fingerprint->hash == call.in[2].fingerprint->hash;
  const double relative = term.relative + call.roundoff;
  if (one_sign) {
    return {std::hypot(self.absolute, scale * term.absolute), std::max(self.relative, relative)};
  }
  return {std::hypot(self.error() * call.broadcast(self),
                     scale * (term.absolute + relative * term_norm))};
}

}  // namespace

Estimate model_move(const ModelledCall& call) {
  Estimate estimate;
  for (const Operand& operand : call.in) {
    estimate.absolute = std::hypot(estimate.absolute, operand.absolute * call.broadcast(operand));
    estimate.relative = std::max(estimate.relative, operand.relative);
  }
  // Picking a few of many elements picks little of their error, unless it sits just there.
  if (call.in.size() == 1 && call.in[0].count > call.out.count && call.in[0].norm > 0) {
    const double share = estimate.absolute * std::sqrt(call.out.count / call.in[0].count);
    const double proportional = call.out.norm * call.in[0].absolute / call.in[0].norm;
    estimate.absolute = std::max({share, proportional, at_most(2 * estimate.absolute)});
  }
  if (call.has(kReduces)) {
    estimate.relative += call.summing(call.at(0).count / call.size(call.at(0), -1));
  }
  return estimate;
}

Estimate model_add(const ModelledCall& call) {
  const double alpha = call.argument("alpha", call.argument("weight", 1));
  const bool is_lerp = call.has(kInterpolates);
  Estimate proportional;
  double absolute = 0;
  bool one_sign = !call.has(kSubtracts);
  double terms = 0;
  for (size_t i = 0; i < call.in.size(); ++i) {
    const Operand& operand = call.in[i];
    const double scale = call.broadcast(operand) * (i == 1 ? alpha : 1);
    const double rounding = (i == 1 && alpha != 1) || is_lerp ? call.roundoff : 0;
    absolute = std::hypot(absolute, scale * (operand.error() + rounding * operand.norm));
    proportional.absolute = std::hypot(proportional.absolute, scale * operand.absolute);
    proportional.relative = std::max(proportional.relative, operand.relative + rounding);
    one_sign &= operand.fingerprint->min >= 0;
    terms = std::max(terms, scale * operand.norm);
  }
  // Without cancellation, proportional error stays proportional.
  const bool no_cancellation =
      one_sign && call.out.fingerprint->min >= 0 && call.out.norm >= terms / 2;
  return no_cancellation ? proportional : Estimate{absolute};
}

Estimate model_multiply(const ModelledCall& call) {
  Estimate estimate;
  if (call.in.size() == 2) estimate = product(call, call.in[0], call.in[1]);
  for (const Operand& operand : call.in) {
    if (operand.norm == 0) continue;
    estimate.absolute =
        std::max(estimate.absolute, call.out.norm * operand.absolute / operand.norm);
    estimate.relative = std::max(estimate.relative, operand.relative);
  }
  // The factor is a number or a mask. What a mask lets through may hold all the error.
  if (call.in.size() == 1 && call.node.input_count > 1) {
    estimate.absolute = std::max(estimate.absolute, scaled_error(call, call.in[0], 0, 2));
  }
  return estimate;
}

Estimate model_divide(const ModelledCall& call) {
  if (call.in.size() != 2) return model_multiply(call);
  Estimate estimate = quotient(call, call.in[0], call.in[1], call.out.peak(), call.out.norm);
  estimate.absolute =
      std::max(estimate.absolute, call.out.norm * (call.in[0].ratio() - call.in[0].relative));
  return estimate;
}

Estimate model_add_product(const ModelledCall& call) {
  if (call.in.size() < 3) return model_add(call);
  const double norm = call.in[1].norm * call.broadcast(call.in[1]) *
                      std::sqrt(call.in[2].rms() * call.in[2].peak());
  return plus_term(call, product(call, call.in[1], call.in[2]), norm);
}

Estimate model_add_quotient(const ModelledCall& call) {
  if (call.in.size() < 3 || call.in[2].norm == 0) return model_add(call);
  // The quotient is not recorded. In optimizers, numerator and denominator grow together.
  const double each =
      std::max(call.in[1].rms() / call.in[2].rms(), call.in[1].peak() / call.in[2].peak());
  const double norm = each * std::sqrt(call.out.count);
  return plus_term(
      call, quotient(call, call.in[1], call.in[2], tolerance::kPeakOverRms * each, norm), norm);
}

Estimate model_activation(const ModelledCall& call) {
  double absolute = 0;
  double scale = 0;
  for (const Operand& operand : call.in) {
    absolute = std::hypot(absolute, operand.error() * call.broadcast(operand));
    scale = std::max(scale,
                     std::min(operand.norm * call.broadcast(operand), std::sqrt(call.out.count)));
  }
  // Forms like 1 + erf(x) round on the scale of 1, however small the result.
  return {std::hypot(absolute, call.accumulation * scale)};
}

Estimate model_exponential(const ModelledCall& call) {
  const Operand x = call.at(0);
  // Far below zero the result is nothing, whatever the error.
  const double reach = std::min(x.peak(), std::max(x ? x.fingerprint->max : 0, 8.0));
  const double slope =
      std::max(call.out.rms(), at_most(call.out.peak())) + (call.has(kOffsetByOne) ? 1 : 0);
  return {x.absolute * slope + call.out.norm * (x.relative * std::min(reach, 2 * x.rms())),
          call.accumulation * reach};
}

Estimate model_logarithm(const ModelledCall& call) {
  const Operand x = call.at(0);
  if (!x) return {};
  const double pole =
      call.has(kOffsetByOne) ? std::max(1 + x.fingerprint->min, 1e-30) : nearest_pole(x);
  const double worst = std::min(x.absolute / pole, 4 * (call.out.norm + std::sqrt(x.count)));
  return {at_most(worst) + std::sqrt(x.count) * (x.ratio() + call.accumulation)};
}

Estimate model_power(const ModelledCall& call) {
  const Operand x = call.at(0);
  if (!x || x.norm == 0) return {};
  if (const Operand exponent = call.named({"exponent"})) {
    // The log of the result is exponent * log(base), and is known to that product's precision.
    const Operand base = call.named({"self"});
    const double log_range = std::max(1.0, std::abs(std::log(std::max(call.out.peak(), 1e-30))));
    const double from_base =
        base ? exponent.peak() * std::max(base.ratio(), at_most(base.absolute / nearest_pole(base)))
             : 0;
    return {call.out.norm * std::min(from_base, 1.0),
            2 * log_range * (exponent.ratio() + call.roundoff)};
  }
  const double power = call.argument("exponent", call.node.traits->constant);
  // The slope is power * out / x, and is steepest at one end of the range.
  const bool grows = std::abs(std::pow(x.peak(), power) - call.out.peak()) <= call.out.peak() / 8;
  double worst =
      x.absolute * power * call.out.peak() / (grows && power >= 1 ? x.peak() : nearest_pole(x));
  if (grows && power < 1) {
    worst = std::min(x.absolute * power * std::pow(nearest_pole(x), power - 1),
                     std::pow(x.absolute, power) * std::pow(x.count, (1 - power) / 2));
  }
  const double typical = power * call.out.norm * x.absolute / x.norm;
  return {std::max(typical, at_most(std::min(worst, 4 * call.out.norm))), power * x.relative};
}

Estimate model_pole(const ModelledCall& call) {
  const Operand x = call.at(0);
  // Near a pole the slope goes with the square of the result; near the end of the domain at 1,
  // with the inverse of the distance to it.
  const double to_end = std::max(std::abs(1 - x.peak()), x.error_each());
  const double slope =
      std::max(1 + call.out.peak() * call.out.peak(), x.peak() <= 1 && to_end > 0 ? 1 / to_end : 0);
  const double error = x.error() + call.accumulation * x.norm;
  return {
      std::max(3 * call.out.norm * x.ratio(), at_most(std::min(error * slope, 4 * call.out.norm)))};
}

Estimate model_gate_backward(const ModelledCall& call) {
  const Operand gradient = call.at(0);
  const Operand x = call.at(1);
  // tanh and sigmoid take 1 - y, which rounds on the scale of 1.
  const double slope_error = x.error() + call.roundoff * std::min(x.norm, std::sqrt(x.count)) / 2;
  const double carried =
      call.has(kFlatPieces) ? 0 : slope_error * std::max(gradient.rms(), at_most(gradient.peak()));
  return {std::hypot(gradient.error(), carried)};
}

Estimate model_sgd(const ModelledCall& call) {
  const Operand gradient = call.named({"grads"});
  const Operand momentum = call.named({"momentum_buffer_list"});
  const double step = std::hypot(gradient.error(), momentum.error()) +
                      call.roundoff * (gradient.norm + momentum.norm);
  const Operand weight = call.named({"self"});
  if (call.output_name() != "self")
    return {step + call.argument("weight_decay", 0) * weight.error()};
  return {std::hypot(weight.error(), call.argument("lr", 1) * step)};
}

Estimate model_adam(const ModelledCall& call) {
  const Operand gradient = call.named({"grads"});
  const Operand mean = call.named({"exp_avgs"});
  const Operand square = call.named({"exp_avg_sqs", "state_sums"});
  const double mean_error =
      std::hypot(gradient.error(), mean.error()) + call.roundoff * (gradient.norm + mean.norm);
  const std::string_view name = call.output_name();
  if (name == "grads" || name == "exp_avgs") return {mean_error};
  if (name != "self") {
    const double fresh = 2 * gradient.error() * gradient.peak() * (1 - call.argument("beta2", 0));
    return {std::hypot(square.error(), fresh), call.roundoff};
  }
  // An element's update is about lr whatever its gradient's size, so one that is mostly rounding
  // noise may go either way.
  const double smallest =
      call.argument("eps", 1e-8) + (square ? std::sqrt(square.fingerprint->min) : 0);
  const double full = 2 * std::sqrt(call.out.count);
  const double worst = std::min(full, std::hypot(gradient.error(), mean.error()) / smallest);
  const double typical = full * (gradient.ratio() + mean.ratio() + square.ratio() + call.roundoff);
  return {
      std::hypot(call.named({"self"}).error(),
                 call.argument("lr", 1) * std::max(at_most(2 * worst), std::min(full, typical)))};
}

}  // namespace numtrace
