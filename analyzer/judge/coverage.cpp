#include "analyzer/judge/coverage.h"

#include <algorithm>

#include "analyzer/judge/describe.h"

namespace numtrace {
namespace {

constexpr size_t kMostKindsListed = 4096;

// From the best to the worst: an operator of several nodes counts as its worst.
enum class Heading : uint8_t { compared, skipped, one_sided, lost };

struct Filing {
  Heading heading = Heading::compared;
  std::string_view reason{};
};

Filing file_node(const Graph& graph, const Node& node, bool matched, bool resized,
                 const std::vector<Standing>& standing) {
  const auto outputs = graph.outputs(node);
  for (const auto operands : {graph.inputs(node), outputs}) {
    for (const Index tensor : operands) {
      if (graph.value(tensor).status == Status::lost)
        return {Heading::lost, "its values were lost"};
    }
  }
  const auto counts = [&](Index tensor) { return standing[tensor] != Standing::unchecked; };
  // An operator without results, such as .item(), is as well compared as what it reads.
  if (std::ranges::any_of(outputs.empty() && matched ? graph.inputs(node) : outputs, counts))
    return {};
  if (resized) return {Heading::one_sided, "its data has another size in the other run"};
  if (!matched) return {Heading::one_sided, "it has no counterpart"};
  if (outputs.empty()) return {Heading::skipped, "no tensor of it was read"};
  const std::string& reason = graph.words.text(graph.value(outputs[0]).reason);
  return {Heading::skipped,
          reason.empty() ? "its counterpart's result was not read" : std::string_view(reason)};
}

const char* why_uncompared(bool is_scratch, Standing standing) {
  if (is_scratch) return "this is a kernel's scratch buffer, which only that kernel reads";
  return standing == Standing::vouched
             ? "this kernel output was compared only through its consumers"
             : "this kernel output has no counterpart";
}

}  // namespace

void CoverageCounter::note(const std::string& op, const std::string& module,
                           const std::string& reason, uint64_t count) {
  const bool has_room =
      uncompared.size() < kMostKindsListed || uncompared.contains({op, module, reason});
  uncompared[has_room ? std::tuple(op, module, reason) : std::tuple("others", "", reason)] += count;
}

void CoverageCounter::add_window(const Graph& graph, const Alignment& alignment, size_t side,
                                 const std::vector<Standing>& standing) {
  for (size_t index = 0; index < graph.nodes.size();) {
    const Operator& op = *graph.nodes[index].op;
    Filing worst;
    for (; index < graph.nodes.size() && graph.nodes[index].op == &op; ++index) {
      const Filing filing =
          file_node(graph, graph.nodes[index], alignment.partners[side][index] != kNone,
                    alignment.resized[side][index], standing);
      if (filing.heading > worst.heading) worst = filing;
    }
    const std::array counters{&totals.compared, &totals.skipped, &totals.one_sided, &totals.lost};
    ++*counters[static_cast<size_t>(worst.heading)];
    ++totals.ops;
    const bool compared = worst.heading == Heading::compared;
    if (op.phase != Phase::setup) {
      ++totals.work_ops;
      totals.work_compared += compared ? 1 : 0;
    }
    if (compared) continue;
    note(graph.words.text(op.name), graph.words.text(graph.words.process().scopes[op.scope].module),
         std::string(worst.reason), 1);
  }
  add_kernel_outputs(graph, standing);
}

// An output counts only if it was itself compared: as written, or as the next operator read it.
void CoverageCounter::add_kernel_outputs(const Graph& graph,
                                         const std::vector<Standing>& standing) {
  std::vector<bool> seen(graph.tensors.size());
  for (Index tensor = 0; tensor < graph.tensors.size(); ++tensor) {
    if (standing[tensor] != Standing::checked) continue;
    seen[tensor] = true;
    for (const Index writer : graph.writers(tensor)) seen[writer] = true;
  }
  for (const Node& node : graph.nodes) {
    if (node.op->kind != OpKind::fused) continue;
    for (const Index output : graph.outputs(node)) {
      const Tensor& tensor = graph.tensors[output];
      const bool is_scratch = !seen[output] && tensor.feeds_own_kernel && !tensor.is_read;
      ++(is_scratch ? totals.kernel_scratch : totals.kernel_outputs);
      totals.kernel_outputs_compared += seen[output] ? 1 : 0;
      if (seen[output]) continue;
      const Place place = place_of(graph, output);
      note(place.op + ' ' + graph.words.text(graph.value(output).name), place.module,
           why_uncompared(is_scratch, standing[output]), 1);
    }
  }
}

void CoverageCounter::add_unselected(uint64_t ops) {
  totals.ops += ops;
  totals.skipped += ops;
  if (ops > 0) note("any", "", "the other run did not record its step or rank", ops);
}

void CoverageCounter::add_without_counterpart(uint64_t ops) {
  totals.ops += ops;
  totals.one_sided += ops;
  totals.work_ops += ops;
  if (ops > 0) note("any", "", "the other run has no such process", ops);
}

void CoverageCounter::merge(const CoverageCounter& other) {
  for (const auto field :
       {&Coverage::ops, &Coverage::compared, &Coverage::one_sided, &Coverage::skipped,
        &Coverage::lost, &Coverage::work_ops, &Coverage::work_compared, &Coverage::kernel_outputs,
        &Coverage::kernel_outputs_compared, &Coverage::kernel_scratch}) {
    totals.*field += other.totals.*field;
  }
  for (const auto& [kind, count] : other.uncompared) {
    note(std::get<0>(kind), std::get<1>(kind), std::get<2>(kind), count);
  }
}

Coverage CoverageCounter::result() const {
  Coverage coverage = totals;
  for (const auto& [kind, count] : uncompared) {
    coverage.uncompared.push_back({std::get<0>(kind), std::get<1>(kind), std::get<2>(kind), count});
  }
  std::ranges::stable_sort(coverage.uncompared, std::greater{}, &UncomparedOp::count);
  return coverage;
}

}  // namespace numtrace
