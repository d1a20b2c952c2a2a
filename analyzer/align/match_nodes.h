#pragma once

#include <vector>

#include "analyzer/load/graph.h"

namespace numtrace {

struct NodeMatches {
  // For each node of each run, the node that does the same thing in the other run, or kNone.
  Both<std::vector<Index>> partners;
  // Nodes whose counterpart was given data of another size, as under another batch size.
  Both<std::vector<bool>> resized;
};

NodeMatches match_nodes(const Graphs& graphs);

// Whether two nodes that take the same operands take them in the other order: a + b and b + a.
bool operands_swapped(const Graphs& graphs, const Node& a, const Node& b);

}  // namespace numtrace
