#include "analyzer/attribute/unpaired.h"

#include <algorithm>
#include <utility>

namespace numtrace {

void UnpairedWork::follow(const Checks& checks) {
  const Graph& graph = *checks.graphs[side_];
  flow_.begin(graph);
  node_tokens_.assign(graph.nodes.size(), kNone);
  graph.for_each_tensor([&](const Node& /*node*/, Index tensor) {
    if (!is_compared(checks, side_, tensor)) {
      flow_[tensor] = trail_to(graph, tensor);
      return;
    }
    flow_.for_each_source(tensor, [&](const Trail& source) {
      if (source.token == kNone || lineage_.is_marked(source.token)) return;
      flow_[tensor].reveals_work = true;
      lineage_.mark(source.token, graph.window.first_value + tensor);
    });
  });
  if (graph.is_joined()) confirm_through_next_calls(checks);
  flow_.end();
}

// Tokens, masks and caches that a call leaves for the next are confirmed by what that makes of
// them.
void UnpairedWork::confirm_through_next_calls(const Checks& checks) {
  const Graph& graph = *checks.graphs[side_];
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (Index tensor = 0; tensor < graph.tensors.size(); ++tensor) {
      const Joint* joint = graph.tensors[tensor].joint;
      const Index token = flow_[tensor].token;
      if (joint == nullptr || token == kNone || lineage_.is_marked(token)) continue;
      const Index reader = joint->next_reader - graph.window.first_value;
      if (reader >= tensor) continue;
      const auto is_confirmed = [&](Index output) {
        return is_compared(checks, side_, output) || lineage_.is_marked(flow_[output].token);
      };
      if (std::ranges::none_of(graph.outputs(graph.node_of(reader)), is_confirmed)) continue;
      lineage_.mark(token, graph.window.first_value + reader);
      has_grown = true;
    }
  }
}

UnpairedWork::Trail UnpairedWork::trail_to(const Graph& graph, Index tensor) {
  const Node& node = graph.node_of(tensor);
  const bool is_output = graph.tensors[tensor].is_output;
  const bool is_fused = node.op->kind == OpKind::fused;
  Index& own = node_tokens_[graph.tensors[tensor].node];
  // All outputs of an operator have the same sources, and those of a generated kernel do not.
  const bool is_known = is_output && !is_fused && own != kNone;
  Trail trail;
  flow_.for_each_source(tensor, [&](const Trail& source) {
    if (!is_known) trail.token = lineage_.unite(trail.token, source.token);
    const bool is_open = trail.computation != kNone && !lineage_.is_marked(trail.computation);
    if (!is_open && source.computation != kNone) trail.computation = source.computation;
  });
  if (!is_output) return trail;
  if (own == kNone) own = lineage_.add(is_fused ? kNone : trail.token);
  trail.token = is_fused ? lineage_.add(lineage_.unite(own, trail.token)) : own;
  // Runs in other pieces collect their results in other ways.
  const bool collects = graph.is_joined() && node.family() == Family::move && !node.has(kReduces);
  if (!node.has(kCopies) && !collects && node.family() != Family::entry)
    trail.computation = trail.token;
  return trail;
}

}  // namespace numtrace
