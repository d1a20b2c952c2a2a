#pragma once

// Rounding is nearly orthogonal to a tensor and hardly moves its norm, so the ratio of the two
// runs' norms passes through an operator by the operator's own algebra.

#include <algorithm>
#include <span>

#include "analyzer/graph/graph.h"

namespace numtrace {

// Of the logarithm of B's norm over A's.
struct ScaleRange {
  float least = 0;
  float most = 0;

  // How far a scale lies outside, with its sign.
  [[nodiscard]] float excess(float scale) const { return scale - std::clamp(scale, least, most); }
};

ScaleRange hull(const ScaleRange& a, const ScaleRange& b);

// `inputs` are those of the node's floating-point sources, in order.
ScaleRange expected_scale(const Node& node, std::span<const ScaleRange> inputs);

}  // namespace numtrace
