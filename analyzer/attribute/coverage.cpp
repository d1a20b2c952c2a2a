#include "analyzer/attribute/coverage.h"

#include <algorithm>

#include "analyzer/attribute/describe.h"

namespace numtrace {
namespace {

constexpr size_t kMostKindsListed = 4096;

uint64_t Coverage::*heading_of(WhyUncompared why) {
  if (why == WhyUncompared::lost) return &Coverage::lost;
  return why < WhyUncompared::unjudged ? &Coverage::one_sided : &Coverage::skipped;
}

}  // namespace

Index CoverageCounter::listing_for(UncomparedOp entry) {
  std::tuple key(entry.op, entry.module, entry.why, entry.detail);
  if (listings_.size() >= kMostKindsListed && !listings_.contains(key)) {
    entry = {.op = "others", .why = entry.why};
    key = {entry.op, "", entry.why, ""};
  }
  const auto [known, is_new] = listings_.try_emplace(key, totals_.uncompared.size());
  if (is_new) totals_.uncompared.push_back(std::move(entry));
  return known->second;
}

void CoverageCounter::add_window(const Checks& checks) {
  const Graph& graph = *checks.graphs[side_];
  for (const Operator& op : graph.window.ops) {
    totals_.ops += graph.count_of(op);
    if (op.phase != Phase::setup) totals_.work_ops += graph.count_of(op);
  }
  for (Index node = 0; node < graph.nodes.size(); ++node) add_node(checks, node);
  add_kernel_outputs(checks);
}

void CoverageCounter::add_node(const Checks& checks, Index index) {
  const Graph& graph = *checks.graphs[side_];
  const Node& node = graph.nodes[index];
  const bool is_matched = checks.alignment.partners[side_][index] != kNone;
  const auto is_lost = [&](Index tensor) { return graph.value(tensor).status == Status::lost; };
  const bool lost = std::ranges::any_of(graph.inputs(node), is_lost) ||
                    std::ranges::any_of(graph.outputs(node), is_lost);
  // An operator without results, such as .item(), is as well compared as what it reads.
  const auto shown =
      node.output_count == 0 && is_matched ? graph.inputs(node) : graph.outputs(node);
  const Index token = lost ? kNone : unpaired_.token_of_node(index);
  const auto compared = [&](Index tensor) { return is_compared(checks, side_, tensor); };
  if (!lost && (std::ranges::any_of(shown, compared) || unpaired_.confirmed_by(token) != kNone))
    return;

  UncomparedOp entry{graph.words.text(node.op->name), graph.words.module(node.op->scope)};
  if (lost) {
    entry.why = WhyUncompared::lost;
  } else if (checks.alignment.resized[side_][index] != kNone) {
    entry.why = WhyUncompared::other_size;
  } else if (!shown.empty() && checks.at(side_, shown[0]) != nullptr) {
    entry.why = WhyUncompared::unjudged;
  } else if (is_matched) {
    entry.why = WhyUncompared::not_read;
    if (!shown.empty()) entry.detail = graph.words.text(graph.value(shown[0]).reason);
  }
  open_.push_back({graph.id(*node.op), token, listing_for(std::move(entry)),
                   graph.count_of(*node.op), node.op->phase == Phase::setup});
}

// An output counts only if it was itself compared: as written, or as the next operator read it.
void CoverageCounter::add_kernel_outputs(const Checks& checks) {
  const Graph& graph = *checks.graphs[side_];
  std::vector<bool> seen(graph.tensors.size());
  for (Index tensor = 0; tensor < graph.tensors.size(); ++tensor) {
    if (!is_compared(checks, side_, tensor)) continue;
    seen[tensor] = true;
    for (const Index writer : graph.writers(tensor)) seen[writer] = true;
  }
  for (const Node& node : graph.nodes) {
    if (node.op->kind != OpKind::fused) continue;
    for (const Index output : graph.outputs(node)) {
      const Tensor& tensor = graph.tensors[output];
      const bool is_scratch = !seen[output] && tensor.feeds_own_kernel && !tensor.is_read;
      ++(is_scratch ? totals_.kernel_scratch : totals_.kernel_outputs);
      totals_.kernel_outputs_compared += seen[output] ? 1 : 0;
      if (seen[output]) continue;
      const Place place = place_of(graph.words, Work::of(graph, output));
      UncomparedOp entry{place.op + ' ' + graph.words.text(graph.value(output).name), place.module,
                         WhyUncompared::scratch_buffer};
      if (!is_scratch) {
        const bool is_confirmed =
            unpaired_.confirmed_by(unpaired_.token_of_tensor(output)) != kNone;
        entry.why =
            is_confirmed ? WhyUncompared::through_consumers : WhyUncompared::lone_kernel_output;
      }
      const Index listing = listing_for(std::move(entry));
      ++totals_.uncompared[listing].count;
    }
  }
}

Coverage CoverageCounter::finish() const {
  Coverage coverage = totals_;
  coverage.compared = coverage.ops;
  coverage.work_compared = coverage.work_ops;
  for (auto node = open_.begin(); node != open_.end();) {
    // An operator of several nodes counts as its worst.
    UncomparedOp* worst = nullptr;
    const OpenNode& first = *node;
    for (; node != open_.end() && node->op == first.op; ++node) {
      UncomparedOp& entry = coverage.uncompared[node->listing];
      const bool is_worse = worst == nullptr || entry.why < worst->why;
      if (unpaired_.confirmed_by(node->token) == kNone && is_worse) worst = &entry;
    }
    if (worst == nullptr) continue;
    worst->count += first.count;
    coverage.*heading_of(worst->why) += first.count;
    coverage.compared -= first.count;
    if (!first.is_setup) coverage.work_compared -= first.count;
  }
  std::erase_if(coverage.uncompared, [](const UncomparedOp& entry) { return entry.count == 0; });
  return coverage;
}

}  // namespace numtrace
