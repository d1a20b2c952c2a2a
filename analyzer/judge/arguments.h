#pragma once

#include <vector>

#include "analyzer/load/graph.h"
#include "analyzer/result.h"

namespace numtrace {

// The arguments and precision settings that differ between two matched nodes, where they say what
// is computed and not merely how it is stored. Numbers up to `tolerance` apart count as equal.
std::vector<Difference> argument_differences(const Graphs& graphs, const Node& a, const Node& b,
                                             double tolerance);

// False where the two may be one argument spelled in two ways: a default, or a dimension from the
// end.
bool is_certainly_other(const Difference& argument);

// The largest relative difference between the fractional numbers that two matched nodes are given.
double argument_drift(const Graphs& graphs, const Node& a, const Node& b);

// What else differs: types, shapes, strides, other settings, launched kernels.
std::vector<Difference> circumstance_differences(const Graphs& graphs, const Node& a,
                                                 const Node& b);

// "float32[4, 16]"
std::string describe_tensor(const Graph& graph, Index tensor);

}  // namespace numtrace
