#include "analyzer/align/content_rules.h"

#include <algorithm>

#include "analyzer/align/neighbours.h"

namespace numtrace {
namespace {

using KeyedNodes = std::vector<std::pair<uint64_t, Index>>;

// Nodes of one key go together in the order they ran.
void link_equal_keys(Both<KeyedNodes> nodes, NodeMatches& matches) {
  for (KeyedNodes& list : nodes) std::ranges::sort(list);
  for (size_t i = 0, j = 0; i < nodes[0].size() && j < nodes[1].size();) {
    if (nodes[0][i].first == nodes[1][j].first) {
      matches.link(nodes[0][i++].second, nodes[1][j++].second);
    } else {
      ++(nodes[0][i].first < nodes[1][j].first ? i : j);
    }
  }
}

uint64_t call_key(const Graph& graph, const Node& node) {
  return combine_keys(node.traits->key, graph.words.module_key(node.op->scope));
}

KeyedNodes keys_of_bits(const Graph& graph, const std::vector<Index>& partners) {
  KeyedNodes keyed;
  for (Index index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    // The order in which one thread reads its results is part of them.
    if (partners[index] != kNone || (node.output_count == 0 && !node.is_racing)) continue;
    uint64_t key = call_key(graph, node);
    bool is_telling = node.is_racing;
    for (const auto operands : {graph.inputs(node), graph.outputs(node)}) {
      for (const Index operand : operands) {
        const Tensor& tensor = graph.tensors[operand];
        key = combine_keys(key, tensor.fingerprint == nullptr ? 0 : tensor.fingerprint->hash);
        is_telling |= is_distinctive(tensor);
      }
    }
    // Another thread may end a step, or call the first module, at any moment.
    if (!node.is_racing) key = combine_keys(combine_keys(key, node.round), uint8_t(node.op->phase));
    if (is_telling) keyed.emplace_back(key, index);
  }
  return keyed;
}

// Value numbering: a racing node's key is made of the keys of those that wrote its inputs.
KeyedNodes keys_of_lineage(const Graph& graph, const std::vector<Index>& partners) {
  const auto content = [&](Index operand) {
    const Tensor& tensor = graph.tensors[operand];
    return tensor.fingerprint == nullptr ? 0 : similarity_key(*tensor.fingerprint, tensor.dtype);
  };
  KeyedNodes keyed;
  std::vector<uint64_t> lineage(graph.nodes.size());
  for (Index index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    if (!node.is_racing) continue;
    uint64_t key = call_key(graph, node);
    for (const Index input : graph.inputs(node)) {
      const Index writer = writer_node(graph, input);
      const bool is_racing = writer != kNone && graph.nodes[writer].is_racing;
      key = combine_keys(key, is_racing ? lineage[writer] : content(input));
    }
    if (node.input_count == 0 && node.output_count > 0) {
      key = combine_keys(key, content(graph.outputs(node)[0]));
    }
    lineage[index] = key;
    if (partners[index] == kNone) keyed.emplace_back(key, index);
  }
  return keyed;
}

}  // namespace

void match_same_bits(const Graphs& graphs, NodeMatches& matches) {
  link_equal_keys({keys_of_bits(*graphs[0], matches.partners[0]),
                   keys_of_bits(*graphs[1], matches.partners[1])},
                  matches);
}

void match_racing_threads(const Graphs& graphs, NodeMatches& matches) {
  link_equal_keys({keys_of_lineage(*graphs[0], matches.partners[0]),
                   keys_of_lineage(*graphs[1], matches.partners[1])},
                  matches);
}

}  // namespace numtrace
