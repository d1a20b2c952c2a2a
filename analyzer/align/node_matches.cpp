#include "analyzer/align/node_matches.h"

#include "analyzer/align/neighbours.h"
#include "analyzer/tolerances.h"

namespace numtrace {
namespace {

void weigh_input(const Graphs& graphs, const NodeMatches& matches, Index a, Index b,
                 Evidence& evidence) {
  const Tensor& x = graphs[0]->tensors[a];
  const Tensor& y = graphs[1]->tensors[b];
  const Index from_a = writer_node(*graphs[0], a);
  const Index from_b = writer_node(*graphs[1], b);
  const bool both_written = from_a != kNone && from_b != kNone;
  // A workspace has a size of its own in each version.
  const bool same_size = (x.fingerprint == nullptr && y.fingerprint == nullptr) ||
                         x.count == y.count || x.basis() == Basis::none || y.basis() == Basis::none;
  const bool same_flow = same_size && both_written && matches.partners[0][from_a] == from_b;
  evidence.same_sizes &= same_size;
  if (same_flow || are_close(x, y)) {
    ++evidence.agreeing;
    evidence.distinctive += same_flow || is_distinctive(x) ? 1 : 0;
  } else if (both_written && matches.partners[0][from_a] != kNone &&
             matches.partners[1][from_b] != kNone) {
    evidence.conflict = true;
  }
}

}  // namespace

Index writer_node(const Graph& graph, Index input) {
  const auto writers = graph.writers(input);
  return writers.empty() ? kNone : graph.tensors[writers[0]].node;
}

Evidence weigh(const Graphs& graphs, const NodeMatches& matches, const Node& a, const Node& b) {
  if (a.input_count != b.input_count) return {.conflict = true};
  const Graph& left = *graphs[0];
  const Graph& right = *graphs[1];
  Evidence evidence;
  const bool swapped = operands_swapped(graphs, a, b);
  for (size_t i = 0; i < a.input_count; ++i) {
    weigh_input(graphs, matches, left.inputs(a)[i], right.inputs(b)[swapped ? 1 - i : i], evidence);
  }
  evidence.conflict |= a.output_count > 0 && b.output_count > 0 && evidence.agreeing == 0 &&
                       is_floating(left.tensors[left.outputs(a)[0]].dtype) !=
                           is_floating(right.tensors[right.outputs(b)[0]].dtype);
  // Two lines that ask yes or no and get other answers may be asking other things.
  evidence.conflict |= a.output_count == 0 && a.input_count == 1 && evidence.agreeing == 0 &&
                       left.tensors[left.inputs(a)[0]].dtype == DType::boolean &&
                       left.words.line_key(a.op->scope) != right.words.line_key(b.op->scope);
  // Without inputs, or with only blank ones, likeness in name and place is all there is.
  evidence.all_agree = evidence.agreeing == a.input_count && evidence.distinctive > 0;
  evidence.outputs_close =
      evidence.same_sizes && !evidence.conflict && a.output_count > 0 && b.output_count > 0 &&
      are_close(left.tensors[left.outputs(a)[0]], right.tensors[right.outputs(b)[0]]);
  return evidence;
}

bool operands_swapped(const Graphs& graphs, const Node& a, const Node& b) {
  if (!a.has(kCommutes) || a.input_count != 2 || b.input_count != 2) return false;
  const auto gap = [&](size_t i, size_t j) {
    const Tensor& x = graphs[0]->tensors[graphs[0]->inputs(a)[i]];
    const Tensor& y = graphs[1]->tensors[graphs[1]->inputs(b)[j]];
    if (x.fingerprint == nullptr || y.fingerprint == nullptr) return 1.0;
    const Distance distance = measure(x.numbers(), y.numbers());
    return distance.is_measurable() ? distance.relative() : 2.0;
  };
  const double straight = gap(0, 0) + gap(1, 1);
  return straight > tolerance::kCloseFewElements && gap(0, 1) + gap(1, 0) < straight / 2;
}

}  // namespace numtrace
