#include "analyzer/models/scale_models.h"

#include <cmath>

namespace numtrace {
namespace {

// How an operator's result grows when its inputs are multiplied by numbers near 1.
enum class Growth : uint8_t {
  with_each,    // A product.
  with_first,   // A gradient times what the other inputs shape.
  between,      // A sum or a choice of its inputs.
  not_at_all,   // A normalisation, but for its weights.
  up_to_square  // In either direction.
};

Growth growth_of(Family family) {
  switch (family) {
    case Family::multiply:
    case Family::matmul:
    case Family::convolution:
      return Growth::with_each;
    case Family::divide:
    case Family::gate_backward:
    case Family::kink_backward:
    case Family::softmax_backward:
    case Family::log_softmax_backward:
    case Family::normalise_backward:
    case Family::attention_backward:
    case Family::convolution_backward:
      return Growth::with_first;
    case Family::entry:
    case Family::move:
    case Family::scatter:
    case Family::add:
    case Family::sum:
    case Family::mean:
    case Family::norm:
    case Family::resample:
    case Family::choose:
      return Growth::between;
    case Family::normalise:
      return Growth::not_at_all;
    default:
      return Growth::up_to_square;
  }
}

}  // namespace

ScaleRange hull(const ScaleRange& a, const ScaleRange& b) {
  return {std::min(a.least, b.least), std::max(a.most, b.most)};
}

ScaleRange expected_scale(const Node& node, std::span<const ScaleRange> inputs) {
  const Growth growth =
      node.op->kind == OpKind::fused ? Growth::up_to_square : growth_of(node.family());
  ScaleRange range;
  for (const ScaleRange& input : inputs) {
    if (growth == Growth::with_each || (&input == inputs.data() && growth <= Growth::between)) {
      range = {range.least + input.least, range.most + input.most};
    } else if (growth == Growth::between) {
      range = hull(range, input);
    } else {
      const float size = std::max(std::abs(input.least), std::abs(input.most));
      const float reach = growth == Growth::not_at_all ? size : 2 * size;
      range = {range.least - reach, range.most + reach};
    }
  }
  // A bias is added, and may outweigh the product.
  return growth == Growth::with_each && inputs.size() > 2 ? hull(range, {}) : range;
}

}  // namespace numtrace
