#include "analyzer/judge/propagation.h"

#include <algorithm>

namespace numtrace {
namespace {

// The L2 distance between two roundings of nearly the same numbers, in units of roundoff.
constexpr double kTwoRoundings = 0.6;
constexpr double kTf32Roundoff = 0x1p-11;
constexpr std::string_view kFullPrecision = "ieee";
// Beyond this relative error, what a fault does downstream follows no model.
constexpr double kGrossError = 0.05;

// The earliest cause stands for all.
void merge_flags(Error& into, const Error& from) {
  into.unbounded |= from.unbounded;
  into.through_kernel |= from.through_kernel;
  into.coarse |= from.coarse;
  if (from.cause < into.cause) into.hops = from.hops;
  if (from.cause == into.cause) into.hops = std::max(into.hops, from.hops);
  into.cause = std::min(into.cause, from.cause);
}

// Numbers this small lose precision, or are flushed to zero.
double underflow(DType dtype, double count) {
  const double smallest_normal = std::ldexp(1.0, dtype_info(dtype).min_exponent);
  const bool gradual = dtype_info(dtype).min_exponent > -100;
  return std::sqrt(count) * smallest_normal * (gradual ? unit_roundoff(dtype) : 1);
}

}  // namespace

std::string_view product_precision(const Graph& graph, const Node& node) {
  if (!multiplies_matrices(node.family) || node.input_count == 0 ||
      graph.tensors[graph.inputs(node)[0]].dtype != DType::float32) {
    return kFullPrecision;
  }
  const bool convolves =
      node.family == Family::convolution || node.family == Family::convolution_backward;
  const Fields& settings = graph.words.fields(node.op->settings);
  const auto found = settings.find(convolves ? "conv" : "matmul");
  return found == settings.end() ? kFullPrecision : found->second.text;
}

Propagation::Propagation(const Graphs& graphs, const Alignment& alignment, size_t side,
                         CarriedErrors& carried)
    : error(graphs[side]->tensors.size()),
      graph_(*graphs[side]),
      other_(*graphs[1 - side]),
      alignment_(alignment),
      side_(side),
      carried_(carried) {}

double Propagation::norm(Index tensor) const {
  const Fingerprint* print = graph_.tensors[tensor].print;
  return print == nullptr ? 0 : norm_of(*print);
}

// A view may repeat its writer's elements, or hold all of their error in a few of them.
Error Propagation::from_writer(Index input, Index writer) const {
  Error seen = error[writer];
  const auto whole = static_cast<double>(std::max<uint64_t>(graph_.tensors[writer].count, 1));
  const double repeats = std::sqrt(static_cast<double>(graph_.tensors[input].count) / whole);
  seen.absolute *= repeats >= 1 ? repeats : std::max(repeats, at_most(2));
  seen.flip *= std::max(repeats, 1.0);
  if (graph_.tensors[writer].print == nullptr && graph_.tensors[input].print != nullptr) {
    seen.absolute += seen.relative * norm(input);
    seen.relative = 0;
  }
  // Bits read as another type follow no model.
  if (graph_.tensors[input].dtype != graph_.tensors[writer].dtype &&
      graph_.tensors[writer].print != nullptr &&
      dtype_info(graph_.tensors[input].dtype).scalar !=
          dtype_info(graph_.tensors[writer].dtype).scalar) {
    seen.unbounded |= seen.absolute > 0 || seen.relative > 0;
  }
  return seen;
}

Error Propagation::expect_input(Index input) {
  Error expected;
  const auto writers = graph_.writers(input);
  for (const Index writer : writers) {
    const Error seen = from_writer(input, writer);
    merge_flags(expected, seen);
    // Each of several writers fills only its own part.
    const double absolute = writers.size() > 1 ? error[writer].absolute : seen.absolute;
    expected.absolute = std::hypot(expected.absolute, std::max(absolute, seen.absolute));
    expected.relative = std::max(expected.relative, seen.relative);
    expected.flip = std::hypot(expected.flip, seen.flip);
  }
  if (graph_.tensors[input].written_earlier) {
    const auto found = carried_.find(graph_.value(input).storage);
    if (found != carried_.end()) {
      expected.absolute = std::max(expected.absolute, found->second * norm(input));
      expected.unbounded |= std::isinf(found->second);
      still_used_.insert(*found);
    }
  }
  return expected;
}

Error Propagation::inherited_flags(Index output) const {
  const Node& node = graph_.node_of(output);
  Error flags;
  flags.through_kernel = node.op->kind == OpKind::fused;
  flags.unbounded = alignment_.resized[side_][&node - graph_.nodes.data()];
  for (const Index input : graph_.sources(output)) {
    const Error& in = error[input];
    merge_flags(flags, in);
    flags.coarse |= is_coarse(graph_.tensors[input].dtype);
    flags.unbounded |= in.cause != kNone && in.total(norm(input)) > kGrossError * norm(input);
  }
  return flags;
}

double Propagation::input_error(const Node& node) const {
  double largest = 0;
  for (const Index input : graph_.inputs(node)) {
    const double total = error[input].total(norm(input));
    if (total > 0) largest = std::max(largest, total / std::max(norm(input), total / 2));
  }
  return largest;
}

// The results of collectives and of bare launches are first seen by whoever reads them.
Error Propagation::unread_output(const Node& node, Index output) const {
  Error expected = inherited_flags(output);
  expected.relative = 3 * input_error(node);
  if (node.op->kind != OpKind::collective) {
    for (const Index input : graph_.inputs(node)) {
      expected.relative = std::max(expected.relative, 3 * error[input].relative);
      for (const Index writer : graph_.writers(input)) {
        if (norm(writer) == 0) continue;
        expected.relative = std::max(expected.relative, 3 * error[writer].absolute / norm(writer));
      }
    }
    return expected;
  }
  for (const Index input : graph_.inputs(node)) {
    if (graph_.tensors[input].print == nullptr)
      expected.relative = std::max(expected.relative, error[input].relative);
    const double rounding = unit_roundoff(graph_.tensors[input].dtype) * norm(input);
    expected.absolute = std::hypot(expected.absolute, error[input].total(norm(input)) + rounding);
  }
  return expected;
}

// Rounding that an operand may undergo in only one of the runs, unseen.
double Propagation::operand_rounding(const Node& node, Index input) const {
  const Index partner = alignment_.partners[side_][&node - graph_.nodes.data()];
  const std::string_view precision = product_precision(graph_, node);
  if (precision != kFullPrecision &&
      (partner == kNone || product_precision(other_, other_.nodes[partner]) == precision)) {
    return precision == "tf32" ? kTf32Roundoff : unit_roundoff(DType::bfloat16);
  }
  if (partner != kNone || graph_.tensors[input].writer_count == 0) return 0;
  // A generated kernel may store this operand rounded, and go on with it unrounded.
  const Pair* stored = alignment_.pair(side_, graph_.writers(input)[0]);
  const bool in_kernel =
      stored != nullptr && other_.node_of(stored->tensor[1 - side_]).op->kind == OpKind::fused;
  return in_kernel ? kTwoRoundings * unit_roundoff(graph_.tensors[input].dtype) : 0;
}

double Propagation::flips_passed_on(const Situation& situation) {
  const Node& node = situation.node;
  const bool exact = !is_floating(graph_.tensors[situation.out.tensor].dtype);
  double flip = 0;
  double peak = situation.out.peak();
  for (const Operand& operand : situation.in) peak = std::max(peak, operand.peak());
  for (const Index input : graph_.sources(situation.out.tensor)) {
    if (error[input].flip == 0 || is_floating(graph_.tensors[input].dtype)) continue;
    const auto choices = static_cast<double>(std::max<uint64_t>(graph_.tensors[input].count, 1));
    const double spread = std::sqrt(std::max(1.0, situation.out.count / choices));
    const bool keeps_places = node.family == Family::move || node.family == Family::compare;
    if (exact) {
      flip = std::max(flip,
                      keeps_places ? error[input].flip * spread : std::sqrt(situation.out.count));
    } else {
      const double jump = std::max(2 * peak, 3 * situation.out.norm / std::sqrt(choices));
      flip = std::max(flip, error[input].flip * jump);
    }
  }
  const auto has_flips = [&](const Operand& operand) { return error[operand.tensor].flip > 0; };
  if (std::ranges::none_of(situation.in, has_flips)) return flip;
  if (exact) return std::sqrt(situation.out.count);
  std::vector<Operand> flipped;
  for (const Operand& operand : situation.in) {
    flipped.push_back(Operand::of(graph_, operand.tensor, error[operand.tensor].flip));
  }
  const Estimate passed = estimate_error({graph_, node, flipped, situation.out, 0, 0});
  // A flip sits in few elements, which is the worst case that most estimates discount.
  const bool is_exact = node.family == Family::move || node.family == Family::add;
  return std::max(flip, (is_exact ? 1 : 1.5) * passed.absolute);
}

Error Propagation::expect_output(const Node& node, Index output) {
  const Tensor& tensor = graph_.tensors[output];
  if (tensor.print == nullptr) {
    Error expected = unread_output(node, output);
    expected.unbounded |= graph_.value(output).status == Status::lost;
    return expected;
  }
  Error expected = inherited_flags(output);
  expected.coarse |= is_coarse(tensor.dtype) || product_precision(graph_, node) != kFullPrecision;

  operands_.clear();
  double roundoff = unit_roundoff(tensor.dtype);
  bool is_copy = node.family == Family::move;
  for (const Index input : graph_.sources(output)) {
    const Tensor& operand = graph_.tensors[input];
    if (operand.print == nullptr || !is_floating(operand.dtype) || operand.count == 0) continue;
    const double relative = std::hypot(error[input].relative, operand_rounding(node, input));
    operands_.push_back(Operand::of(graph_, input, error[input].absolute, relative));
    is_copy &= unit_roundoff(operand.dtype) >= roundoff;
  }
  const double accumulation = std::min(roundoff, unit_roundoff(DType::float32));
  const Situation situation{graph_,
                            node,
                            operands_,
                            Operand::of(graph_, output),
                            roundoff,
                            accumulation,
                            alignment_.partners[side_][tensor.node] != kNone};
  expected.flip = flips_passed_on(situation);
  const double own_flips = estimate_flips(situation);
  if (roundoff > 0) {
    const Estimate estimate = estimate_error(situation);
    expected.absolute = estimate.absolute;
    expected.relative = std::hypot(estimate.relative, is_copy ? 0 : kTwoRoundings * roundoff);
    const double tiny = underflow(tensor.dtype, situation.out.count);
    if (tiny > expected.total(situation.out.norm) / 8) expected.absolute += tiny;
  }
  if (own_flips > 0 && flips_are_noise(situation)) {
    expected.absolute = std::hypot(expected.absolute, at_most(2 * own_flips));
  } else {
    expected.flip = std::hypot(expected.flip, own_flips);
  }
  expected.unbounded |= !std::isfinite(expected.absolute + expected.relative + expected.flip);
  return expected;
}

void Propagation::carry_over() {
  carried_ = std::move(still_used_);
  for (Index tensor = 0; tensor < error.size(); ++tensor) {
    const Error& left = error[tensor];
    const double total = left.total(norm(tensor));
    if (!graph_.tensors[tensor].is_output || (total == 0 && !left.unbounded)) continue;
    carried_[graph_.value(tensor).storage] =
        left.unbounded ? HUGE_VAL : total / std::max(norm(tensor), total);
  }
}

}  // namespace numtrace
