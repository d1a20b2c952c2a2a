#pragma once

// How much error each family of operators may put out, given the error that went in.

#include <cmath>
#include <initializer_list>
#include <span>
#include <string_view>

#include "analyzer/graph/graph.h"
#include "analyzer/tolerances.h"

namespace numtrace {

// A floating-point tensor as a model sees it.
struct Operand {
  Index tensor = kNone;
  const Fingerprint* fingerprint = nullptr;
  double count = 1;
  double norm = 0;      // Its error included, so that ratios stay finite.
  double absolute = 0;  // As in Error.
  double relative = 0;

  static Operand of(const Graph& graph, Index tensor, double absolute = 0, double relative = 0);

  explicit operator bool() const { return fingerprint != nullptr; }
  [[nodiscard]] double error() const { return absolute + relative * norm; }
  [[nodiscard]] double ratio() const { return norm > 0 ? error() / norm : 0; }
  [[nodiscard]] double rms() const { return norm / std::sqrt(count); }
  [[nodiscard]] double error_each() const { return error() / std::sqrt(count); }
  [[nodiscard]] double peak() const {
    return fingerprint == nullptr ? 0 : std::max(largest_magnitude(*fingerprint), rms());
  }
};

// One output of one node.
struct ModelledCall {
  const Graph& graph;
  const Node& node;
  std::span<const Operand> in;
  Operand out;
  double roundoff;          // Of the output's type,
  double accumulation;      // and of the type that sums are kept in.
  bool is_matched = false;  // The other run has the same operator.

  // An empty operand if there is none.
  [[nodiscard]] Operand at(size_t position) const {
    return position < in.size() ? in[position] : Operand{};
  }
  [[nodiscard]] Operand named(std::initializer_list<std::string_view> names) const;
  [[nodiscard]] double argument(std::string_view name, double otherwise) const {
    return graph.argument(node, name, otherwise);
  }
  [[nodiscard]] bool has(Trait trait) const { return node.has(trait); }
  // Which of the returned tensors the output is.
  [[nodiscard]] uint32_t slot() const { return graph.value(out.tensor).index; }
  [[nodiscard]] std::string_view output_name() const {
    return graph.words.text(graph.value(out.tensor).name);
  }
  // A size of an operand, counted from the end if negative; 1 if it has no such dimension.
  [[nodiscard]] double size(const Operand& operand, int dimension) const;
  // How much larger an L2 norm becomes when the operand is broadcast to the output.
  [[nodiscard]] double broadcast(const Operand& operand) const {
    return std::sqrt(std::max(1.0, out.count / operand.count));
  }
  // The relative error of adding up so many terms.
  [[nodiscard]] double summing(double terms) const {
    return accumulation * std::max(1.0, std::sqrt(terms) / 4);
  }
};

// A worst case, as an estimate.
inline double at_most(double worst) { return worst / tolerance::kCoarseMargin; }

// The two smooth parts of an Error, before the output's own rounding.
struct Estimate {
  double absolute = 0;
  double relative = 0;
};

Estimate estimate_error(const ModelledCall& call);

// For operators of which no more is known than that relative error grows `gain` times.
Estimate model_unknown(const ModelledCall& call, double gain);

// Elementwise operators.
Estimate model_move(const ModelledCall& call);
Estimate model_add(const ModelledCall& call);
Estimate model_multiply(const ModelledCall& call);
Estimate model_divide(const ModelledCall& call);
Estimate model_add_product(const ModelledCall& call);
Estimate model_add_quotient(const ModelledCall& call);
Estimate model_activation(const ModelledCall& call);
Estimate model_exponential(const ModelledCall& call);
Estimate model_logarithm(const ModelledCall& call);
Estimate model_power(const ModelledCall& call);
Estimate model_pole(const ModelledCall& call);
Estimate model_gate_backward(const ModelledCall& call);
Estimate model_sgd(const ModelledCall& call);
Estimate model_adam(const ModelledCall& call);

// Operators that add many terms.
Estimate model_sum(const ModelledCall& call);
Estimate model_mean(const ModelledCall& call);
Estimate model_norm(const ModelledCall& call);
Estimate model_deviation(const ModelledCall& call);
Estimate model_channel_sums(const ModelledCall& call);
Estimate model_scan(const ModelledCall& call);
Estimate model_scatter(const ModelledCall& call);
Estimate model_resample(const ModelledCall& call);
Estimate model_sample(const ModelledCall& call);
Estimate model_distance_loss(const ModelledCall& call);
Estimate model_matmul(const ModelledCall& call);
Estimate model_convolution(const ModelledCall& call);
Estimate model_convolution_backward(const ModelledCall& call);

// Operators that normalise.
Estimate model_softmax(const ModelledCall& call);
Estimate model_log_softmax(const ModelledCall& call);
Estimate model_softmax_backward(const ModelledCall& call);
Estimate model_log_softmax_backward(const ModelledCall& call);
Estimate model_normalise(const ModelledCall& call);
Estimate model_normalise_backward(const ModelledCall& call);
Estimate model_attention(const ModelledCall& call);
Estimate model_attention_backward(const ModelledCall& call);

// How far, in pixels, the error of its grid moves the places that an operator samples.
double sampling_shift(const ModelledCall& call);

// The part of Error::flip that this node's own decisions add.
double estimate_flips(const ModelledCall& call);

// Whether so many decisions flip that together they are noise like any other.
bool flips_are_noise(const ModelledCall& call);

}  // namespace numtrace
