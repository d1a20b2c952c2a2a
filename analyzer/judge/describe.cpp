#include "analyzer/judge/describe.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/judge/arguments.h"

namespace numtrace {
namespace {

const std::string& module_of(const Graph& graph, ScopeId scope) {
  return graph.words.text(graph.words.process().scopes[scope].module);
}

RegionSide::Member member_for(const Graph& graph, const Operator& op) {
  const Fields& detail = graph.words.fields(op.detail);
  const auto source = detail.find("source");
  return {.id = graph.id(op),
          .address = op.address,
          .kind = op.kind,
          .name = graph.words.text(op.name),
          .module = module_of(graph, op.scope),
          .generated_source = source == detail.end() ? "" : source->second.text};
}

void add_side(const Graph& graph, const std::vector<Index>& tensors, bool names_origins,
              RegionSide& side, Finding& finding) {
  std::vector<const Operator*> ops;
  for (const Index tensor : tensors) {
    const Operator& op = *graph.node_of(tensor).op;
    ops.push_back(&op);
    for (const std::string& kernel : kernels_of(graph, op)) append_new(finding.kernels, kernel);
    if (op.kind == OpKind::fused && !names_origins) continue;
    for (const Origin& origin : graph.origins(tensor)) {
      append_new(finding.ops, graph.words.text(origin.op));
      // Generated code does not always know the module of a call.
      const std::string& module = module_of(graph, origin.scope);
      if (!module.empty() || finding.modules.empty()) append_new(finding.modules, module);
    }
  }
  std::sort(ops.begin(), ops.end());
  ops.erase(std::unique(ops.begin(), ops.end()), ops.end());
  for (const Operator* op : ops) side.members.push_back(member_for(graph, *op));
}

// The gap between the best two candidates in one row, which the recorder notes for choices.
std::string choice_margin(const Graph& graph, Index choice, size_t row) {
  for (const Index output : graph.outputs(graph.node_of(choice))) {
    const Fingerprint* print = graph.tensors[output].print;
    if (graph.words.text(graph.value(output).name) == "top_two" && print != nullptr &&
        print->is_whole() && 2 * row + 1 < print->count) {
      return fmt::format("{:.3g}", std::abs(print->sketch[2 * row] - print->sketch[2 * row + 1]));
    }
  }
  return {};
}

}  // namespace

void append_new(std::vector<std::string>& list, const std::string& item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}

Place place_of(const Graph& graph, Index tensor) {
  const Operator& op = *graph.node_of(tensor).op;
  const std::vector<Origin> origins = graph.origins(tensor);
  const ScopeId scope = origins.empty() ? op.scope : origins[0].scope;
  const Process& process = graph.words.process();
  return {.op = graph.words.text(op.name),
          .module = module_of(graph, scope),
          .source = graph.words.source(scope),
          .range = graph.words.text(process.scopes[op.scope].range),
          .phase = op.phase,
          .step = op.step,
          .rank = process.rank,
          .position = graph.id(op)};
}

std::vector<std::string> kernels_of(const Graph& graph, const Operator& op) {
  std::vector<std::string> kernels;
  if (op.kind == OpKind::fused || op.kind == OpKind::launch)
    kernels.push_back(graph.words.text(op.name));
  for (const Launch& launch : graph.launches(op)) {
    if (launch.kind == LaunchKind::kernel) append_new(kernels, graph.words.text(launch.name));
  }
  return kernels;
}

Finding describe_region(const Graphs& graphs, const Alignment& alignment, const Region& region,
                        const Pair& pair, size_t lead) {
  Finding finding;
  // With nothing in between, the operator that read the tensor is all there is to name.
  const Both<std::vector<Index>> tensors =
      region.empty() ? Both<std::vector<Index>>{{{pair.tensor[0]}, {pair.tensor[1]}}}
                     : region.outputs;
  const size_t first = tensors[lead].empty() ? 1 - lead : lead;
  for (const size_t side : {first, 1 - first}) {
    add_side(*graphs[side], tensors[side], side == first, finding.sides[side], finding);
    finding.sides[side].output = graphs[side]->window.first_value + pair.tensor[side];
  }
  // The last operator of a region often only copies the result into place.
  const auto computes = [&](Index tensor) {
    return graphs[first]->node_of(tensor).family != Family::move;
  };
  const auto leading = std::ranges::find_if(tensors[first], computes);
  finding.place =
      place_of(*graphs[first], leading == tensors[first].end() ? tensors[first][0] : *leading);
  for (size_t side = 0; side < 2; ++side) {
    const uint32_t replay =
        tensors[side].empty() ? kNone : graphs[side]->node_of(tensors[side][0]).op->graph_replay;
    if (replay != kNone) finding.replay = replay;
  }
  if (finding.ops.empty()) finding.ops.push_back(finding.place.op);
  if (finding.modules.empty()) finding.modules.push_back(finding.place.module);
  if (!tensors[0].empty() && !tensors[1].empty()) {
    const Index a = graphs[0]->tensors[tensors[0][0]].node;
    const Index b = graphs[1]->tensors[tensors[1][0]].node;
    if (alignment.partners[0][a] == b) {
      finding.differences =
          circumstance_differences(graphs, graphs[0]->nodes[a], graphs[1]->nodes[b]);
    }
  }
  return finding;
}

Index shown_tensor(const Graph& graph, Index tensor) {
  const auto writers = graph.writers(tensor);
  return writers.empty() ? tensor : writers[0];
}

PairRow describe_pair(const Graphs& graphs, const Pair& pair, size_t lead) {
  const Both<Index> shown{shown_tensor(*graphs[0], pair.tensor[0]),
                          shown_tensor(*graphs[1], pair.tensor[1])};
  const Operator& a = *graphs[0]->node_of(shown[0]).op;
  const Operator& b = *graphs[1]->node_of(shown[1]).op;
  PairRow row{.place = place_of(*graphs[lead], shown[lead]),
              .op_b = graphs[1]->words.text(b.name),
              .tensor = describe_tensor(*graphs[0], pair.tensor[0]),
              .kernels_a = kernels_of(*graphs[0], a),
              .kernels_b = kernels_of(*graphs[1], b),
              .error = pair.distance.error(),
              .identical = pair.distance.identical};
  row.place.op = graphs[0]->words.text(a.name);
  return row;
}

std::optional<Resize> first_resize(const Graphs& graphs, const Alignment& alignment) {
  Resize resize;
  Both<std::span<const int64_t>> sizes;
  for (size_t side = 0; side < 2; ++side) {
    const Graph& graph = *graphs[side];
    for (size_t index = 0; index < graph.nodes.size() && resize.results[side].empty(); ++index) {
      const Node& node = graph.nodes[index];
      if (!alignment.resized[side][index] || node.output_count == 0) continue;
      resize.op = graph.words.text(node.op->name);
      resize.results[side] = describe_tensor(graph, graph.outputs(node)[0]);
      sizes[side] = graph.sizes(graph.outputs(node)[0]);
    }
  }
  if (resize.op.empty()) return std::nullopt;
  const auto [a, b] = std::ranges::mismatch(sizes[0], sizes[1]);
  if (a != sizes[0].end() && b != sizes[1].end() &&
      std::equal(a + 1, sizes[0].end(), b + 1, sizes[1].end())) {
    resize.samples = {*a, *b};
  }
  return resize;
}

Difference describe_nonfinite(const Fingerprint& a, const Fingerprint& b) {
  const auto counts = [](const Fingerprint& print) {
    return fmt::format("{} NaN, {} inf", print.nan_count,
                       print.pos_inf_count + print.neg_inf_count);
  };
  const bool moved = counts(a) == counts(b);
  return {fmt::format("of {} elements", a.count), counts(a),
          counts(b) + (moved ? ", elsewhere" : "")};
}

std::vector<Difference> describe_choice(const Graphs& graphs, const Pair& pair) {
  const Fingerprint& a = *graphs[0]->tensors[pair.tensor[0]].print;
  const Fingerprint& b = *graphs[1]->tensors[pair.tensor[1]].print;
  std::vector<Difference> found;
  for (size_t i = 0; a.is_whole() && i < a.count && found.empty(); ++i) {
    if (a.sketch[i] == b.sketch[i]) continue;
    found.push_back({a.count == 1 ? "choice" : fmt::format("choice {}", i),
                     fmt::format("{}", a.sketch[i]), fmt::format("{}", b.sketch[i])});
    const std::string margin = choice_margin(*graphs[0], pair.tensor[0], i);
    if (!margin.empty())
      found.push_back({"margin", margin, choice_margin(*graphs[1], pair.tensor[1], i)});
  }
  return found;
}

}  // namespace numtrace
