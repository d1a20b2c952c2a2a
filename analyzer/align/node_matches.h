#pragma once

#include <vector>

#include "analyzer/graph/graph.h"

namespace numtrace {

struct NodeMatches {
  // For each node of each run, the node that does the same thing in the other run, or kNone.
  Both<std::vector<Index>> partners;
  // For a node whose counterpart was given data of another size, as under another batch size, that
  // counterpart.
  Both<std::vector<Index>> resized;

  void link(Index a, Index b) {
    partners[0][a] = b;
    partners[1][b] = a;
  }
};

// What the data says about two nodes being the same.
struct Evidence {
  uint32_t agreeing = 0;     // Inputs that are close, or come from matched nodes.
  uint32_t distinctive = 0;  // Those of them that could hardly agree by chance.
  bool all_agree = false;
  bool conflict = false;  // An input's counterpart is known, and is something else.
  bool same_sizes = true;
  bool outputs_close = false;
};

Evidence weigh(const Graphs& graphs, const NodeMatches& matches, const Node& a, const Node& b);

// The node that last wrote an input in this window, or kNone.
Index writer_node(const Graph& graph, Index input);

// Whether two nodes that take the same operands take them in the other order: a + b and b + a.
bool operands_swapped(const Graphs& graphs, const Node& a, const Node& b);

}  // namespace numtrace
