#include "analyzer/models/row_propagation.h"

#include <algorithm>
#include <optional>

namespace numtrace {
namespace {

// No error is larger than that between a tensor and its negative.
float capped(double error) { return error < 2 ? static_cast<float>(error) : 2; }

// Poles, jumps and solvers may magnify the error of any one row without limit.
bool has_row_model(const Node& node) {
  constexpr Family kWithout[] = {Family::unknown,      Family::pole,          Family::logarithm,
                                 Family::add_quotient, Family::sample,        Family::recurrent,
                                 Family::compare,      Family::decomposition, Family::staircase,
                                 Family::sgd,          Family::adam,          Family::channel_sums};
  return node.op->kind != OpKind::fused && !node.has(kDecides) &&
         node.op->phase != Phase::optimizer &&
         std::ranges::find(kWithout, node.family()) == std::end(kWithout);
}

bool only_rescales(const Graph& graph, Index output) {
  const Node& node = graph.node_of(output);
  const Family family = node.family();
  return node.input_count == 1 && !node.has(kReduces) &&
         (family == Family::move || family == Family::multiply || family == Family::divide) &&
         graph.tensors[graph.inputs(node)[0]].count == graph.tensors[output].count &&
         graph.width(graph.inputs(node)[0]) == graph.width(output);
}

}  // namespace

RowError either_of(const RowError& a, const RowError& b) {
  return {.typical = std::max(a.typical, b.typical),
          .worst = std::max(a.worst, b.worst),
          .channel = std::max(a.channel, b.channel),
          .scale = hull(a.scale, b.scale),
          .scale_spread = std::max(a.scale_spread, b.scale_spread),
          .entering = std::max(a.entering, b.entering),
          .width = a.width == b.width ? a.width : 0,
          .kept_parts = a.kept_parts == b.kept_parts ? a.kept_parts : 0,
          .operators = std::max(a.operators, b.operators),
          .is_rough = a.is_rough || b.is_rough};
}

RowError measured_row_error(const RowDistance& distance, double whole, double rows_in_part) {
  const float typical = std::max(distance.typical, capped(whole));
  // What a band or the whole shows of one row's error is diluted by the other rows.
  const double hidden = std::max(distance.frailest, typical) * std::sqrt(rows_in_part);
  return {.typical = typical,
          .worst = capped(hidden),
          .channel = std::max(distance.channel, typical),
          .scale = {distance.scale, distance.scale},
          .scale_spread = distance.rows > 1 ? distance.scale_spread : typical / 4,
          .entering = typical,
          .kept_parts = distance.rows};
}

void RowPropagation::begin(const Graph& graph) {
  graph_ = &graph;
  flow_.begin(graph);
  shares_.assign(graph.tensors.size(), 0);
}

RowError RowPropagation::expect(Index tensor) {
  if (graph_->tensors[tensor].is_output) return expect_output(tensor);
  RowError expected = of_sources(tensor);
  const auto writers = graph_->writers(tensor);
  const uint64_t count = graph_->tensors[tensor].count;
  // Rows may come in any order, but a view in another order has other bands.
  const bool has_same_parts = writers.size() == 1 && graph_->tensors[writers[0]].count == count &&
                              graph_->width(writers[0]) == graph_->width(tensor) &&
                              (expected.kept_parts * graph_->width(tensor) == count ||
                               graph_->value(writers[0]).layout == graph_->value(tensor).layout);
  if (!has_same_parts) expected.kept_parts = 0;
  return expected;
}

RowError RowPropagation::of_sources(Index tensor) const {
  std::optional<RowError> all;
  flow_.for_each_source(
      tensor, [&](const RowError& source) { all = all ? either_of(*all, source) : source; });
  return all.value_or(RowError{});
}

Fingerprint RowPropagation::typical_fingerprint(Index tensor) {
  Fingerprint typical = *graph_->tensors[tensor].fingerprint;
  float& share = shares_[tensor];
  if (share == 0) share = graph_->typical_share(tensor);
  typical.sum *= share;
  typical.sum_squares *= share * share;
  const double rms = std::sqrt(typical.sum_squares / std::max<double>(1, double(typical.count)));
  const double peak = tolerance::kTypicalPeak * rms;
  typical.min = std::clamp(typical.min, -peak, peak);
  typical.max = std::clamp(typical.max, -peak, peak);
  // Where a row is one number, such as a token's variance, the median row is no nearer to a pole.
  const auto sizes = graph_->sizes(tensor);
  if (sizes.size() > 1 && sizes.back() == 1) typical.min_magnitude = rms;
  return typical;
}

// Such a power has no pole, which the model tells by extremes that typical rows do not have.
bool RowPropagation::is_growing_power(const Node& node, Index output) const {
  if (node.family() != Family::power || node.input_count != 1) return false;
  const Fingerprint* given = graph_->tensors[graph_->inputs(node)[0]].fingerprint;
  const Fingerprint* result = graph_->tensors[output].fingerprint;
  if (given == nullptr || result == nullptr) return false;
  const double power = graph_->argument(node, "exponent", node.traits->constant);
  const double peak = largest_magnitude(*result);
  const double base = largest_magnitude(*given);
  return power >= 1 && std::abs(std::pow(base, power) - peak) <= peak / 8;
}

// A row's error is that of its element nearest to the pole, unless it has only one.
bool RowPropagation::has_poles(const Node& node, Index output) const {
  const auto sources = graph_->sources(output);
  const bool divides = node.family() == Family::divide && sources.size() == 2;
  if (!divides && (node.family() != Family::power || is_growing_power(node, output))) return false;
  return !sources.empty() && graph_->width(sources.back()) > 1;
}

double RowPropagation::typical_error(const Node& node, Index output) {
  const auto sources = graph_->sources(output);
  fingerprints_.clear();
  fingerprints_.reserve(sources.size() + 1);
  operands_.clear();
  const auto operand_for = [&](Index tensor, double error) {
    const Fingerprint& typical = fingerprints_.emplace_back(typical_fingerprint(tensor));
    const double norm = norm_of(typical);
    return Operand{.tensor = tensor,
                   .fingerprint = &typical,
                   .count = std::max(1.0, static_cast<double>(typical.count)),
                   .norm = norm,
                   .absolute = error * norm};
  };
  for (const Index input : sources) {
    const Tensor& tensor = graph_->tensors[input];
    if (tensor.fingerprint != nullptr && is_floating(tensor.dtype) && tensor.count > 0)
      operands_.push_back(operand_for(input, flow_[input].typical));
  }
  const double roundoff = unit_roundoff(graph_->tensors[output].dtype);
  const ModelledCall call{.graph = *graph_,
                          .node = node,
                          .in = operands_,
                          .out = operand_for(output, 0),
                          .roundoff = roundoff,
                          .accumulation = std::min(roundoff, unit_roundoff(DType::float32))};
  const Estimate estimate =
      is_growing_power(node, output)
          ? Estimate{.relative =
                         call.argument("exponent", node.traits->constant) * call.at(0).ratio()}
          : estimate_error(call);
  const double flips = flips_are_noise(call) ? estimate_flips(call) : 0;
  const double absolute = std::hypot(estimate.absolute, at_most(2 * flips));
  const double carried = (absolute == 0 ? 0 : absolute / call.out.norm) + estimate.relative;
  return std::hypot(carried, tolerance::kTwoRoundings * roundoff);
}

RowError RowPropagation::expect_output(Index output) {
  const Node& node = graph_->node_of(output);
  const Tensor& tensor = graph_->tensors[output];
  const RowError inputs = of_sources(output);
  if (!is_floating(tensor.dtype)) return {};
  RowError expected{.scale_spread = inputs.scale_spread,
                    .entering = inputs.entering,
                    .width = graph_->width(output),
                    .operators = static_cast<uint8_t>(std::min(inputs.operators + 1, UINT8_MAX)),
                    .is_rough = inputs.is_rough || !has_row_model(node) || has_poles(node, output)};
  expected.typical = capped(tensor.fingerprint == nullptr || tensor.count == 0
                                ? tolerance::kUnknownGain * inputs.typical
                                : typical_error(node, output));
  // A row or a channel that is worse than the others stays as much worse.
  const float gain = inputs.typical > 0 ? std::max(1.0F, expected.typical / inputs.typical) : 0;
  expected.worst = capped(std::max(expected.typical, gain * inputs.worst));
  const bool mixes_channels = node.family() == Family::matmul;
  expected.channel = capped(std::max(expected.typical, mixes_channels ? 0 : gain * inputs.channel));
  if (only_rescales(*graph_, output)) expected.kept_parts = inputs.kept_parts;
  scales_.clear();
  for (const Index input : graph_->sources(output)) {
    if (is_floating(graph_->tensors[input].dtype)) scales_.push_back(flow_[input].scale);
  }
  expected.scale = expected_scale(node, scales_);
  return expected;
}

}  // namespace numtrace
