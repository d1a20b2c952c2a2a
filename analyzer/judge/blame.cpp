#include "analyzer/judge/blame.h"

#include <algorithm>

#include "analyzer/judge/describe.h"

namespace numtrace {
namespace {

template <class Test>
const Node* find_node(const Graphs& graphs, const Region& region, Test test) {
  for (size_t side = 0; side < 2; ++side) {
    for (const Index output : region.outputs[side]) {
      if (test(graphs[side]->node_of(output))) return &graphs[side]->node_of(output);
    }
  }
  return nullptr;
}

// The same operator on both sides, with every input compared: there is no other route.
bool is_one_to_one(const Graphs& graphs, const Alignment& alignment, const Region& region) {
  if (region.outputs[0].size() != 1 || region.outputs[1].size() != 1) return false;
  const Index a = graphs[0]->tensors[region.outputs[0][0]].node;
  // Generated kernels of one name may still give their buffers other roles.
  return graphs[0]->nodes[a].op->kind != OpKind::fused &&
         alignment.partners[0][a] == graphs[1]->tensors[region.outputs[1][0]].node;
}

// The largest relative error among the compared tensors on the region's edge.
double error_entering(const Graphs& graphs, const Alignment& alignment, const Standings& standings,
                      const Region& region, const Pair& failed) {
  double largest = 0;
  for (size_t side = 0; side < 2; ++side) {
    const Graph& graph = *graphs[side];
    const auto take = [&](Index tensor) {
      if (standings[side][tensor] != Standing::checked) return false;
      largest = std::max(largest, alignment.pair(side, tensor)->distance.relative());
      return true;
    };
    std::ranges::for_each(graph.writers(failed.tensor[side]), take);
    for (const Index output : region.outputs[side]) {
      for (const Index input : graph.sources(output)) {
        if (!take(input)) std::ranges::for_each(graph.writers(input), take);
      }
    }
  }
  return largest;
}

FindingKind kind_of(const Graphs& graphs, const Region& region, const Failure& failure) {
  if (failure.outcome == Outcome::flipped) return FindingKind::amplified;
  const auto from_outside = [&](size_t side) {
    return graphs[side]->tensors[failure.pair.tensor[side]].from_outside();
  };
  const auto computes = [](const Node& node) { return node.family != Family::entry; };
  if (region.empty() ? from_outside(0) || from_outside(1)
                     : find_node(graphs, region, computes) == nullptr) {
    return FindingKind::input;
  }
  if (!failure.arguments.empty()) return FindingKind::argument;
  if (failure.pair.distance.nonfinite_differs) return FindingKind::nonfinite;
  const auto draws = [](const Node& node) { return (node.op->flags & kOpRandom) != 0; };
  return find_node(graphs, region, draws) != nullptr ? FindingKind::random
                                                     : FindingKind::introduced;
}

std::string note_for(FindingKind kind, const Region& region, DType dtype) {
  if (kind == FindingKind::random) {
    return "Give both runs the same random numbers: set the seed, load the same saved weights and "
           "data, and turn dropout and sampling off. One seed can give other numbers under another "
           "version, device or compiler.";
  }
  if (kind == FindingKind::input) {
    return "This tensor differs where it enters: check the data, the checkpoint, and any code that "
           "changes tensors outside PyTorch.";
  }
  if (dtype == DType::bytes) return "The element type is unknown, so only bits were compared.";
  if (kind != FindingKind::amplified && region.empty()) {
    return "The operator was given other data although what wrote it agreed: it reads another "
           "tensor or view, or the memory was changed outside any operator.";
  }
  return {};
}

}  // namespace

Cause assign_blame(const Graphs& graphs, const Alignment& alignment, const Standings& standings,
                   size_t lead, const Failure& failure) {
  const Pair& pair = failure.pair;
  const Region region = find_region(graphs, standings, pair, lead);
  const Both<const Tensor*> tensors{&graphs[0]->tensors[pair.tensor[0]],
                                    &graphs[1]->tensors[pair.tensor[1]]};
  Cause cause{.finding = describe_region(graphs, alignment, region, pair, lead),
              .absolute_error = pair.distance.is_measurable() ? pair.distance.absolute : HUGE_VAL};
  Finding& finding = cause.finding;
  finding.kind = kind_of(graphs, region, failure);
  finding.note = note_for(finding.kind, region, tensors[0]->dtype);
  finding.output_error = pair.distance.error();
  finding.changed =
      static_cast<uint64_t>(std::min(pair.distance.changed, double(tensors[0]->count)));
  finding.allowed_error = failure.allowed_error;
  finding.ranks = {finding.place.rank};
  finding.by_step = {{finding.place.step, finding.output_error}};
  finding.input_error = error_entering(graphs, alignment, standings, region, pair);
  std::vector<Difference> first = failure.arguments;
  if (pair.distance.nonfinite_differs)
    first.push_back(describe_nonfinite(*tensors[0]->print, *tensors[1]->print));
  if (pair.distance.changed > 0)
    std::ranges::copy(describe_choice(graphs, pair), std::back_inserter(first));
  finding.differences.insert(finding.differences.begin(), first.begin(), first.end());

  const double roundoff =
      std::max(unit_roundoff(tensors[0]->dtype), unit_roundoff(tensors[1]->dtype));
  cause.ambient = std::max({finding.input_error, roundoff, unit_roundoff(DType::float32)});
  cause.provisional =
      finding.kind == FindingKind::argument ||
      (finding.kind != FindingKind::input && !is_one_to_one(graphs, alignment, region));
  const auto is_setup = [](const Operator& op) { return op.phase == Phase::setup; };
  cause.unused = finding.kind == FindingKind::random && finding.place.phase == Phase::setup &&
                 !std::ranges::all_of(graphs[lead]->window.ops, is_setup);
  for (const Index output : region.outputs[lead]) {
    const Operator& op = *graphs[lead]->node_of(output).op;
    if (op.kind != OpKind::collective) continue;
    cause.transfer = {graphs[lead]->words.text(op.group), op.sequence};
    break;
  }
  return cause;
}

}  // namespace numtrace
