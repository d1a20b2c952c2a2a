#include "analyzer/align/match_nodes.h"

#include <algorithm>
#include <map>

#include "analyzer/align/neighbours.h"
#include "analyzer/align/sequence.h"

namespace numtrace {
namespace {

// What two nodes must share to be candidates, from the most to the least.
enum class Likeness { same_line, same_module, any_size };

uint64_t structure_key(const Graph& graph, const Node& node, Likeness likeness) {
  const Operator& op = *node.op;
  uint64_t key = combine_keys(node.name_key, (uint64_t{op.step} << 8U) + uint8_t(op.phase));
  key = combine_keys(key, graph.words.module_key(op.scope));
  // A list operator visits the parameters in another order than a loop does.
  const bool is_list = graph.words.operator_name(op.name).per_tensor;
  key = combine_keys(key, 2 * node.input_count + (is_list ? 1 : 0));
  if (likeness == Likeness::same_line) key = combine_keys(key, graph.words.line_key(op.scope));
  if (likeness != Likeness::any_size && node.output_count > 0) {
    key = combine_keys(key, graph.tensors[graph.outputs(node)[0]].count);
  }
  return key;
}

// What the data says about two nodes being the same.
struct Evidence {
  uint32_t agreeing = 0;     // Inputs that are close, or come from matched nodes.
  uint32_t distinctive = 0;  // Those of them that could hardly agree by chance.
  bool all_agree = false;
  bool conflict = false;  // An input's counterpart is known, and is something else.
  bool same_sizes = true;
  bool outputs_close = false;
};

class Matcher {
 public:
  explicit Matcher(const Graphs& graphs) : graphs_(graphs), a_(*graphs[0]), b_(*graphs[1]) {
    for (size_t side = 0; side < 2; ++side) {
      partner_[side].assign(graphs[side]->nodes.size(), kNone);
      resized_[side].assign(graphs[side]->nodes.size(), false);
    }
  }

  // Strong evidence goes first, so that a guess never takes a node from its true partner.
  NodeMatches run() && {
    match_racing_loads();
    const Candidates by_line = candidates(Likeness::same_line);
    if (by_line.size() == unmatched(0).size() && by_line.size() == unmatched(1).size()) {
      for (const auto& [a, b] : by_line) link(a, b);
      return {std::move(partner_), std::move(resized_)};
    }
    const auto certain = [](const Evidence& is) { return is.outputs_close || is.all_agree; };
    accept(by_line, certain);
    accept(candidates(Likeness::same_module), certain);
    match_by_inputs(/*all_must_agree=*/true);
    const auto plausible = [](const Evidence& is) { return !is.conflict && is.same_sizes; };
    accept(candidates(Likeness::same_line), plausible);
    accept(candidates(Likeness::same_module), plausible);
    match_by_inputs(/*all_must_agree=*/false);
    accept(candidates(Likeness::any_size),
           [](const Evidence& is) { return is.all_agree && is.distinctive > 0; });
    drop_better_explained();
    mark_resized();
    return {std::move(partner_), std::move(resized_)};
  }

 private:
  using Candidates = std::vector<std::pair<Index, Index>>;

  void link(Index a, Index b) {
    partner_[0][a] = b;
    partner_[1][b] = a;
  }

  [[nodiscard]] std::vector<Index> unmatched(size_t side) const {
    std::vector<Index> nodes;
    for (Index node = 0; node < partner_[side].size(); ++node) {
      if (partner_[side][node] == kNone) nodes.push_back(node);
    }
    return nodes;
  }

  [[nodiscard]] Candidates candidates(Likeness likeness) const {
    const Both<std::vector<Index>> nodes{unmatched(0), unmatched(1)};
    Both<std::vector<uint64_t>> keys;
    for (size_t side = 0; side < 2; ++side) {
      const Graph& graph = *graphs_[side];
      for (const Index node : nodes[side]) {
        keys[side].push_back(structure_key(graph, graph.nodes[node], likeness));
      }
    }
    Candidates found = align_sequences(keys[0], keys[1]);
    for (auto& [a, b] : found) std::tie(a, b) = std::pair(nodes[0][a], nodes[1][b]);
    return found;
  }

  // Their order says nothing, but their content does.
  void match_racing_loads() {
    std::multimap<uint64_t, Index> waiting;
    for (size_t side = 0; side < 2; ++side) {
      const Graph& graph = *graphs_[side];
      for (Index index = 0; index < graph.nodes.size(); ++index) {
        const Node& node = graph.nodes[index];
        if (!is_racing_load(*node.op) || node.output_count == 0) continue;
        const Fingerprint* print =
            graph.tensors[node.input_count > 0 ? graph.inputs(node)[0] : graph.outputs(node)[0]]
                .print;
        const uint64_t key = combine_keys(structure_key(graph, node, Likeness::same_module),
                                          print == nullptr ? 0 : print->hash);
        if (side == 0) {
          waiting.emplace(key, index);
        } else if (const auto twin = waiting.find(key); twin != waiting.end()) {
          link(twin->second, index);
          waiting.erase(twin);
        }
      }
    }
  }

  template <class Test>
  void accept(const Candidates& pairs, Test test) {
    for (const auto& [a, b] : pairs) {
      if (same_signature(a_.nodes[a], b_.nodes[b]) && test(weigh(a_.nodes[a], b_.nodes[b]))) {
        link(a, b);
      }
    }
  }

  // A generated kernel's name says little: its arguments must be the same too.
  [[nodiscard]] bool same_signature(const Node& a, const Node& b) const {
    if (a.op->kind != OpKind::fused) return true;
    const auto same_size = [&](Index x, Index y) {
      return a_.tensors[x].count == b_.tensors[y].count;
    };
    return std::ranges::equal(a_.outputs(a), b_.outputs(b), same_size) &&
           std::ranges::equal(a_.inputs(a), b_.inputs(b), same_size) &&
           std::ranges::equal(a_.inputs(a), b_.inputs(b), [&](Index x, Index y) {
             return a_.tensors[x].print == nullptr || are_close(a_.tensors[x], b_.tensors[y]);
           });
  }

  [[nodiscard]] Index writer_node(size_t side, Index input) const {
    const auto writers = graphs_[side]->writers(input);
    return writers.empty() ? kNone : graphs_[side]->tensors[writers[0]].node;
  }

  void weigh_input(Index a, Index b, Evidence& evidence) const {
    const Index from_a = writer_node(0, a);
    const Index from_b = writer_node(1, b);
    const bool both_written = from_a != kNone && from_b != kNone;
    // A workspace has a size of its own in each version.
    const bool unread = a_.tensors[a].print == nullptr && b_.tensors[b].print == nullptr;
    const bool same_size = unread || a_.tensors[a].count == b_.tensors[b].count;
    const bool same_flow = same_size && both_written && partner_[0][from_a] == from_b;
    evidence.same_sizes &= same_size;
    if (same_flow || are_close(a_.tensors[a], b_.tensors[b])) {
      ++evidence.agreeing;
      evidence.distinctive += same_flow || is_distinctive(a_.tensors[a]) ? 1 : 0;
    } else if (both_written && partner_[0][from_a] != kNone && partner_[1][from_b] != kNone) {
      evidence.conflict = true;
    }
  }

  [[nodiscard]] Evidence weigh(const Node& a, const Node& b) const {
    Evidence evidence;
    if (a.input_count != b.input_count) return {.conflict = true};
    const bool swapped = operands_swapped(graphs_, a, b);
    for (size_t i = 0; i < a.input_count; ++i) {
      weigh_input(a_.inputs(a)[i], b_.inputs(b)[swapped ? 1 - i : i], evidence);
    }
    evidence.outputs_close = a.output_count > 0 && b.output_count > 0 &&
                             are_close(a_.tensors[a_.outputs(a)[0]], b_.tensors[b_.outputs(b)[0]]);
    // Without inputs, or with only blank ones, likeness in name and place is all there is.
    evidence.all_agree = evidence.agreeing == a.input_count && evidence.distinctive > 0;
    evidence.outputs_close &= evidence.same_sizes && !evidence.conflict;
    return evidence;
  }

  [[nodiscard]] bool same_operation(const Node& a, const Node& b) const {
    return a.name_key == b.name_key && a.op->phase == b.op->phase && a.output_count > 0 &&
           b.output_count > 0 &&
           a_.tensors[a_.outputs(a)[0]].count == b_.tensors[b_.outputs(b)[0]].count &&
           same_signature(a, b);
  }

  // 0 for no match. A product with the same weights is the same product, whatever else it reads.
  [[nodiscard]] uint32_t score(const Node& a, const Node& b, bool all_must_agree) const {
    if (!same_operation(a, b)) return 0;
    const Evidence is = weigh(a, b);
    const bool enough = all_must_agree ? is.all_agree && is.outputs_close
                                       : multiplies_matrices(a.family) && is.distinctive > 0 &&
                                             is.same_sizes && !is.conflict;
    const bool same_module = a_.words.module_key(a.op->scope) == b_.words.module_key(b.op->scope);
    return enough ? 2 * is.agreeing + (same_module ? 1 : 0) : 0;
  }

  // Compilers reorder operators, and optimizers visit parameters in other orders.
  void match_by_inputs(bool all_must_agree) {
    std::vector<Index> inputs;
    for (const Index node : unmatched(1)) {
      std::ranges::copy(b_.inputs(b_.nodes[node]), std::back_inserter(inputs));
    }
    const NeighbourIndex index(b_, inputs);
    for (const Index a : unmatched(0)) {
      Index best = kNone;
      uint32_t best_score = 0;
      for (const Index input : a_.inputs(a_.nodes[a])) {
        if (!is_distinctive(a_.tensors[input])) continue;
        for (const Neighbour& neighbour : index.near(a_, input)) {
          const Index b = b_.tensors[neighbour.tensor].node;
          if (partner_[1][b] != kNone) continue;
          const uint32_t points = score(a_.nodes[a], b_.nodes[b], all_must_agree);
          if (points > best_score) std::tie(best, best_score) = std::pair(b, points);
        }
      }
      if (best != kNone) link(a, best);
    }
  }

  // (q * s) @ k and (q @ k) * s share a product in name only: its result turns up elsewhere.
  void drop_better_explained() {
    for (size_t side = 0; side < 2; ++side) {
      const Graph& own = *graphs_[side];
      const Graph& other = *graphs_[1 - side];
      std::vector<Index> loose;
      for (const Index node : unmatched(1 - side)) {
        std::ranges::copy(other.outputs(other.nodes[node]), std::back_inserter(loose));
      }
      if (loose.empty()) continue;
      const NeighbourIndex index(other, loose);
      for (Index node = 0; node < own.nodes.size(); ++node) {
        const Index match = partner_[side][node];
        if (match == kNone || !better_explained(side, own.nodes[node], other.nodes[match], index)) {
          continue;
        }
        partner_[side][node] = kNone;
        partner_[1 - side][match] = kNone;
      }
    }
  }

  [[nodiscard]] bool better_explained(size_t side, const Node& node, const Node& match,
                                      const NeighbourIndex& loose) const {
    if (node.output_count == 0 || match.output_count == 0) return false;
    const Index output = graphs_[side]->outputs(node)[0];
    const Tensor& own = graphs_[side]->tensors[output];
    const Tensor& matched = graphs_[1 - side]->tensors[graphs_[1 - side]->outputs(match)[0]];
    if (!is_distinctive(own) || matched.print == nullptr) return false;
    const Distance distance = measure(own, matched);
    if (distance.within(std::max(1e-4, 4 * unit_roundoff(own.dtype)))) return false;
    const std::vector<Neighbour> others = loose.near(*graphs_[side], output);
    return !others.empty() && others[0].relative < distance.relative() / 10;
  }

  // Whether the sizes differ because the data does, and not because the work is split otherwise.
  [[nodiscard]] bool given_other_sizes(const Node& a, const Node& b) const {
    if (a.input_count == 0) {
      const bool brings_data = a.family == Family::entry || (a.op->flags & kOpRandom) != 0;
      return brings_data && a.output_count > 0 && b.output_count > 0 &&
             a_.tensors[a_.outputs(a)[0]].count != b_.tensors[b_.outputs(b)[0]].count;
    }
    for (size_t i = 0; i < std::min(a.input_count, b.input_count); ++i) {
      const Index x = a_.inputs(a)[i];
      const Index y = b_.inputs(b)[i];
      if (a_.tensors[x].count == b_.tensors[y].count || a_.tensors[x].print == nullptr) continue;
      // More tokens or indices are more data, however they were put together.
      if (a_.tensors[x].dtype == DType::int64 && b_.tensors[y].dtype == DType::int64) return true;
      const Index from_a = writer_node(0, x);
      const Index from_b = writer_node(1, y);
      if (from_a == kNone || from_b == kNone) {
        if (from_a == from_b) return true;
      } else if (partner_[0][from_a] == from_b || (resized_[0][from_a] && resized_[1][from_b])) {
        return true;
      }
    }
    return false;
  }

  void mark_resized() {
    for (const auto& [a, b] : candidates(Likeness::any_size)) {
      const Node& x = a_.nodes[a];
      const Node& y = b_.nodes[b];
      const bool same_code = a_.words.line_key(x.op->scope) == b_.words.line_key(y.op->scope) &&
                             ((x.op->flags ^ y.op->flags) & kOpCompiled) == 0;
      resized_[0][a] = resized_[1][b] =
          same_code && !is_racing_load(*x.op) && given_other_sizes(x, y);
    }
  }

  const Graphs& graphs_;
  const Graph& a_;
  const Graph& b_;
  Both<std::vector<Index>> partner_;
  Both<std::vector<bool>> resized_;
};

}  // namespace

NodeMatches match_nodes(const Graphs& graphs) { return Matcher(graphs).run(); }

bool operands_swapped(const Graphs& graphs, const Node& a, const Node& b) {
  const bool commutes = a.family == Family::add || a.family == Family::multiply;
  if (!commutes || a.input_count != 2 || b.input_count != 2) return false;
  const auto gap = [&](size_t i, size_t j) {
    const Tensor& x = graphs[0]->tensors[graphs[0]->inputs(a)[i]];
    const Tensor& y = graphs[1]->tensors[graphs[1]->inputs(b)[j]];
    if (x.print == nullptr || y.print == nullptr) return 1.0;
    const Distance distance = measure(x, y);
    return distance.is_measurable() ? distance.relative() : 2.0;
  };
  const double straight = gap(0, 0) + gap(1, 1);
  return straight > 1e-3 && gap(0, 1) + gap(1, 0) < straight / 2;
}

}  // namespace numtrace
