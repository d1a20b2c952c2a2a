#include "analyzer/models/propagation.h"

#include <algorithm>
#include <utility>

namespace numtrace {
namespace {

void join_routes(Error& into, const Error& from) {
  if (!into.no_limit) into.no_limit = from.no_limit;
  into.coarse |= from.coarse;
  into.far_apart = std::max(into.far_apart, from.far_apart);
  into.entering = std::max(into.entering, from.entering);
  into.roundings = std::max(into.roundings, from.roundings);
  into.has_arithmetic |= from.has_arithmetic;
  into.from_outside |= from.from_outside;
  into.through_kernel |= from.through_kernel;
}

void count_rounding(Error& error) {
  error.has_arithmetic = true;
  if (error.roundings < UINT8_MAX) ++error.roundings;
}

// Numbers this small lose precision, or are flushed to zero.
double underflow(DType dtype, double count) {
  const double smallest_normal = std::ldexp(1.0, dtype_info(dtype).min_exponent);
  const bool gradual = dtype_info(dtype).min_exponent > -100;
  return std::sqrt(count) * smallest_normal * (gradual ? unit_roundoff(dtype) : 1);
}

bool is_basic_arithmetic(const Node& node) {
  const Family family = node.family();
  return node.op->kind == OpKind::eager &&
         (family == Family::add || family == Family::multiply || family == Family::divide);
}

}  // namespace

Precision product_precision(const Graph& graph, const Node& node) {
  if (!node.has(kMultipliesMatrices) || node.input_count == 0 ||
      graph.tensors[graph.inputs(node)[0]].dtype != DType::float32) {
    return Precision::ieee;
  }
  const bool convolves =
      node.family() == Family::convolution || node.family() == Family::convolution_backward;
  const Fields& settings = graph.words.fields(node.op->settings);
  const auto found = settings.find(convolves ? "conv" : "matmul");
  if (found == settings.end() || found->second.text == "ieee") return Precision::ieee;
  return found->second.text == "tf32" ? Precision::tf32 : Precision::bf16;
}

double Propagation::Known::ratio() const {
  if (norm < 0) return error.relative;
  const double total = error.total(norm);
  return total == 0 ? 0 : total / std::max(norm, total / 2);
}

void Propagation::begin(const Graphs& graphs, const Alignment& alignment) {
  graph_ = graphs[side_];
  other_ = graphs[1 - side_];
  alignment_ = &alignment;
  flow_.begin(*graph_);
}

Error Propagation::expect(Index tensor) {
  return graph_->tensors[tensor].is_output ? expect_output(graph_->node_of(tensor), tensor)
                                           : expect_input(tensor);
}

void Propagation::settle(Index index, const Error& error) {
  const Tensor& tensor = graph_->tensors[index];
  Known& known = flow_[index];
  known = {.error = error,
           .norm = tensor.fingerprint == nullptr ? -1 : norm_of(*tensor.fingerprint),
           .count = static_cast<float>(std::max<uint64_t>(tensor.count, 1)),
           .dtype = tensor.dtype};
  if (!tensor.is_output) {
    flow_.for_each_source(index, [&](const Known& of) { known.is_in_kernel |= of.is_in_kernel; });
  } else if (const Pair* pair = alignment_->pair(side_, index)) {
    known.is_in_kernel = other_->node_of(pair->tensor(1 - side_)).op->kind == OpKind::fused;
  }
}

double Propagation::error_sent(const Node& node) const {
  double sent = 0;
  for (const Index input : graph_->inputs(node)) {
    const Known& known = flow_[input];
    if (known.error.no_limit || (known.norm < 0 && known.error.relative > 0)) return HUGE_VAL;
    const double norm = std::max(known.norm, 0.0);
    sent += known.error.total(norm) + unit_roundoff(known.dtype) * norm;
  }
  return sent;
}

Error Propagation::expect_input(Index input) const {
  const Tensor& tensor = graph_->tensors[input];
  const bool has_one_writer = tensor.writer_count + tensor.earlier_writer_count == 1;
  Error expected{.from_outside = tensor.from_outside()};
  flow_.for_each_source(input, [&](const Known& writer) {
    Error seen = writer.error;
    // A view may repeat its writer's elements, or hold all of their error in a few of them. Each
    // of several writers fills only its own part.
    const double repeats = std::sqrt(static_cast<double>(tensor.count) / writer.count);
    seen.absolute *= std::max(repeats, has_one_writer ? at_most(2) : 1);
    if (tensor.fingerprint == nullptr) {
      seen.relative = writer.ratio();
    } else if (writer.norm < 0) {
      seen.absolute += std::exchange(seen.relative, 0) * norm_of(*tensor.fingerprint);
    }
    if (writer.norm >= 0 && writer.ratio() > 0 &&
        dtype_info(tensor.dtype).scalar != dtype_info(writer.dtype).scalar) {
      seen.no_limit = NoLimit::reinterpreted;
    }
    join_routes(expected, seen);
    expected.absolute = std::hypot(expected.absolute, seen.absolute);
    expected.relative = std::max(expected.relative, seen.relative);
    expected.flip = std::hypot(expected.flip, seen.flip * std::max(repeats, 1.0));
    if (!has_one_writer) return;
    expected.cast = seen.cast;
    expected.ends_in_basic_arithmetic = seen.ends_in_basic_arithmetic;
  });
  return expected;
}

const Node* Propagation::partner_of(const Node& node) const {
  const Index partner = alignment_->partners[side_][&node - graph_->nodes.data()];
  return partner == kNone ? nullptr : &other_->nodes[partner];
}

Error Propagation::route_to(const Node& node, Index output) const {
  Error route{.has_arithmetic = node.family() != Family::move && node.family() != Family::entry,
              .from_outside = node.family() == Family::entry,
              .through_kernel = node.op->kind == OpKind::fused};
  if (alignment_->resized[side_][&node - graph_->nodes.data()] != kNone) {
    route.no_limit = NoLimit::other_size;
  }
  flow_.for_each_source(output, [&](const Known& source) {
    join_routes(route, source.error);
    route.coarse |= is_coarse(source.dtype);
  });
  return route;
}

// The results of collectives and of bare launches are first seen by whoever reads them.
Error Propagation::unread_output(const Node& node, Index output) const {
  Error expected = route_to(node, output);
  count_rounding(expected);
  if (graph_->value(output).status == Status::lost) expected.no_limit = NoLimit::lost;
  for (const Index input : graph_->inputs(node)) {
    const Known& known = flow_[input];
    // A buffer that is written again and again keeps its error, and does not multiply it.
    const double gain = known.norm < 0 ? 1 : tolerance::kUnknownGain;
    expected.relative = std::max(expected.relative, gain * known.ratio());
    if (node.op->kind != OpKind::collective || known.norm < 0) continue;
    const double rounding = unit_roundoff(known.dtype) * known.norm;
    expected.absolute = std::hypot(expected.absolute, known.error.total(known.norm) + rounding);
  }
  return expected;
}

// Rounding that an operand may undergo in only one of the runs, unseen.
double Propagation::operand_rounding(const Node& node, Index input) const {
  const Node* partner = partner_of(node);
  const Precision precision = product_precision(*graph_, node);
  if (precision != Precision::ieee &&
      (partner == nullptr || product_precision(*other_, *partner) == precision)) {
    return precision == Precision::tf32 ? tolerance::kTf32Roundoff : unit_roundoff(DType::bfloat16);
  }
  return partner == nullptr && flow_[input].is_in_kernel
             ? tolerance::kTwoRoundings * unit_roundoff(flow_[input].dtype)
             : 0;
}

// Whether the operator adds no rounding: it copies, or counts in small whole numbers.
bool Propagation::is_exact(const ModelledCall& call) const {
  const Family family = call.node.family();
  const auto fits = [&](const Operand& operand) {
    return unit_roundoff(graph_->tensors[operand.tensor].dtype) >= call.roundoff;
  };
  const bool copies = family == Family::entry ||
                      (family == Family::move && !call.has(kReduces) && !call.in.empty());
  if (copies && std::ranges::all_of(call.in, fits)) return true;
  const auto counts = [&](const Operand& operand) {
    return operand.error() == 0 && holds_integers(graph_->tensors[operand.tensor].numbers());
  };
  return counts(call.out) && std::ranges::all_of(call.in, counts);
}

// A cast stays answerable while its error is the largest, and no 16-bit arithmetic adds to it.
LoneCast Propagation::lone_cast(const ModelledCall& call) const {
  if (call.in.empty() || call.node.op->kind == OpKind::fused) return {};
  const Known& source = flow_[std::ranges::max(call.in, {}, &Operand::ratio).tensor];
  const DType dtype = graph_->tensors[call.out.tensor].dtype;
  if (!is_coarse(dtype)) return source.error.cast;
  if (call.node.family() != Family::move) return {};
  const Node* partner = partner_of(call.node);
  const bool both_cast = partner != nullptr && partner->output_count > 0 &&
                         is_coarse(other_->tensors[other_->outputs(*partner)[0]].dtype);
  const bool is_first = !is_coarse(source.dtype) && source.ratio() < call.roundoff / 4;
  return is_first && !both_cast ? LoneCast{call.node.op->scope, dtype} : source.error.cast;
}

double Propagation::flips_passed_on(const ModelledCall& call) const {
  const Family family = call.node.family();
  const bool exact = !is_floating(graph_->tensors[call.out.tensor].dtype);
  double flip = 0;
  double peak = call.out.peak();
  for (const Operand& operand : call.in) peak = std::max(peak, operand.peak());
  flow_.for_each_source(call.out.tensor, [&](const Known& choices) {
    if (choices.error.flip == 0 || is_floating(choices.dtype)) return;
    if (exact) {
      const double spread = std::sqrt(std::max(1.0, call.out.count / choices.count));
      const bool keeps_places = family == Family::move || family == Family::compare;
      flip = std::max(flip, keeps_places ? choices.error.flip * spread : std::sqrt(call.out.count));
    } else {
      const double jump = std::max(2 * peak, 3 * call.out.norm / std::sqrt(choices.count));
      flip = std::max(flip, choices.error.flip * jump);
    }
  });
  const auto has_flips = [&](const Operand& in) { return flow_[in.tensor].error.flip > 0; };
  if (std::ranges::none_of(call.in, has_flips)) return flip;
  if (exact) return std::sqrt(call.out.count);
  std::vector<Operand> flipped;
  for (const Operand& operand : call.in) {
    flipped.push_back(Operand::of(*graph_, operand.tensor, flow_[operand.tensor].error.flip));
  }
  const Estimate passed = estimate_error({*graph_, call.node, flipped, call.out, 0, 0});
  // A flip sits in few elements, which is the worst case that most estimates discount.
  const bool is_tight = family == Family::move || family == Family::add;
  return std::max(flip, (is_tight ? 1 : 1.5) * passed.absolute);
}

Error Propagation::expect_output(const Node& node, Index output) {
  const Tensor& tensor = graph_->tensors[output];
  if (tensor.fingerprint == nullptr) return unread_output(node, output);
  Error expected = route_to(node, output);
  expected.coarse |= is_coarse(tensor.dtype) || product_precision(*graph_, node) != Precision::ieee;

  operands_.clear();
  double of_unread = 0;  // A large buffer of which the operator touches little.
  for (const Index input : graph_->sources(output)) {
    const Tensor& operand = graph_->tensors[input];
    if (operand.fingerprint == nullptr) of_unread = std::max(of_unread, flow_[input].ratio());
    if (operand.fingerprint == nullptr || !is_floating(operand.dtype) || operand.count == 0)
      continue;
    const Error& error = flow_[input].error;
    const double relative = std::hypot(error.relative, operand_rounding(node, input));
    operands_.push_back(Operand::of(*graph_, input, error.absolute, relative));
  }
  const double roundoff = unit_roundoff(tensor.dtype);
  const ModelledCall call{.graph = *graph_,
                          .node = node,
                          .in = operands_,
                          .out = Operand::of(*graph_, output),
                          .roundoff = roundoff,
                          .accumulation = std::min(roundoff, unit_roundoff(DType::float32)),
                          .is_matched = partner_of(node) != nullptr};
  expected.flip = flips_passed_on(call);
  if (roundoff > 0) {
    const bool exact = is_exact(call);
    const Estimate estimate = exact ? model_move(call) : estimate_error(call);
    expected.absolute = std::hypot(estimate.absolute, of_unread * call.out.norm);
    expected.relative = estimate.relative;
    expected.cast = lone_cast(call);
    if (!exact) {
      count_rounding(expected);
      // Scaling a loss, or its gradients back, is a step that the other run does not need.
      const auto has_other_scale = [&](const Operand& in) {
        return graph_->tensors[in.tensor].scale != tensor.scale;
      };
      expected.ends_in_basic_arithmetic =
          is_basic_arithmetic(node) && std::ranges::none_of(call.in, has_other_scale);
      expected.relative = std::hypot(estimate.relative, tolerance::kTwoRoundings * roundoff);
      const double tiny = underflow(tensor.dtype, call.out.count);
      if (tiny > expected.total(call.out.norm) / 8) expected.absolute += tiny;
    }
  }
  const double own_flips = estimate_flips(call);
  if (own_flips > 0 && flips_are_noise(call)) {
    expected.absolute = std::hypot(expected.absolute, at_most(2 * own_flips));
  } else {
    expected.flip = std::hypot(expected.flip, own_flips);
  }
  // Where positions are laid out otherwise they cannot be compared, but they do not flip either.
  if (tensor.basis() == Basis::none && tensor.provenance == Provenance::constant) expected.flip = 0;
  if (!std::isfinite(expected.absolute + expected.relative + expected.flip)) {
    expected.absolute = expected.relative = expected.flip = 0;
    expected.no_limit = NoLimit::overflow;
  }
  return expected;
}

}  // namespace numtrace
