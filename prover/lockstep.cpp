#include "prover/lockstep.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "analyzer/compare.h"
#include "trace/number_set.h"

namespace numtrace {
namespace {

// The models allow for inputs and intermediates that were rounded differently. One operator on the
// same inputs has none of the first, and in 16-bit types computes the second in float32.
constexpr double kSameWorkLeniency = 0.1;

class LockstepSurvey final : public WindowObserver {
 public:
  explicit LockstepSurvey(const std::string& steps)
      : steps_(steps.empty() ? NumberSet() : NumberSet::parse(steps)) {}

  void judged(const JudgedWindow& window) override {
    const Graph& b = *window.graphs[1];
    // Drift makes a detour look like any other difference, so it is remembered from before.
    for (const Pair& pair : window.alignment.pairs) {
      if (is_detour(window, pair)) detours_.insert(site_of(b, pair.tensor[1]));
    }
    note_ids(window.graphs);
    std::vector<bool> replaced(b.tensors.size());
    for (Index tensor = 0; tensor < b.tensors.size(); ++tensor) {
      if (!steps_.contains(b.node_of(tensor).op->step) || detours_.contains(site_of(b, tensor))) {
        continue;
      }
      std::optional<Transfer> transfer = transfer_into(window, tensor);
      const auto action = transfer ? action_for(b, tensor, *transfer, replaced) : std::nullopt;
      if (!transfer || !action) continue;
      transfer->action = *action;
      transfers.push_back(*transfer);
      replaced[tensor] = true;
    }
  }

  // The reruns hold only some steps and are not kept, so findings must point into the traces.
  void restore_ids(Finding& finding) const {
    for (size_t side = 0; side < 2; ++side) {
      for (RegionSide::Member& member : finding.sides[side].members) {
        const auto found = ids_[side].find({finding.place.rank, member.address});
        if (found != ids_[side].end()) member.id = found->second;
      }
    }
  }

  std::vector<Transfer> transfers;

 private:
  void note_ids(const Graphs& graphs) {
    for (size_t side = 0; side < 2; ++side) {
      const Graph& graph = *graphs[side];
      for (const Operator& op : graph.window.ops) {
        if (steps_.contains(op.step)) {
          ids_[side][{graph.words.process().rank, op.address}] = graph.id(op);
        }
      }
    }
  }

  [[nodiscard]] std::optional<Action> action_for(const Graph& b, Index tensor,
                                                 const Transfer& transfer,
                                                 const std::vector<bool>& replaced) const {
    if (b.tensors[tensor].is_output) return Action::replace_once_recorded;
    const auto writers = b.writers(tensor);
    // This input is the first sight of what its writer did.
    if (std::ranges::any_of(writers, [&](Index writer) {
          return !replaced[writer] && steps_.contains(b.node_of(writer).op->step);
        })) {
      return Action::replace_once_recorded;
    }
    const bool is_set =
        writers.empty() ? b.tensors[tensor].from_outside() && transfer.from.hash == transfer.to.hash
                        : std::ranges::all_of(writers, [&](Index w) { return replaced[w]; });
    return is_set ? std::nullopt : std::optional(Action::replace);
  }

  NumberSet steps_;
  std::set<uint64_t> detours_;
  Both<std::map<std::pair<uint32_t, uint64_t>, OpId>> ids_;  // By rank and address.
};

// Tells the judge which errors went no further, and how large they were exactly.
class LockstepMeasure final : public WindowObserver {
 public:
  LockstepMeasure(std::span<const Transfer> transfers, Both<const Rerun*> reruns)
      : reruns_(reruns) {
    for (const Transfer& transfer : transfers) {
      if (transfer.action == Action::replace_once_recorded) {
        sources_.emplace(transfer.to.address, transfer.from.address);
      }
    }
  }

  void aligned(const Graphs& graphs, Alignment& alignment) override {
    for (Pair& pair : alignment.pairs) {
      const ValueAddress b = address_of(*graphs[1], pair.tensor[1]);
      const auto source = sources_.find(b);
      if (source == sources_.end() || source->second != address_of(*graphs[0], pair.tensor[0])) {
        continue;
      }
      pair.reset = reruns_[1]->was_replaced(b);
      if (!pair.distance.identical && pair.distance.changed == 0) measure(source->second, b, pair);
    }
    for (Pair& pair : alignment.pairs) {
      if (is_same_coarse_work(graphs, alignment, pair)) pair.leniency = kSameWorkLeniency;
    }
  }

 private:
  void measure(const ValueAddress& a, const ValueAddress& b, Pair& pair) const {
    const auto ours = reruns_[0]->find(a);
    const auto theirs = reruns_[1]->find(b);
    if (!ours || !theirs) return;
    const Distance exact = exact_distance(*ours, *theirs);
    pair.distance.absolute = exact.absolute;
    pair.distance.norm = std::max(pair.distance.norm, exact.norm);
  }

  static bool is_same_coarse_work(const Graphs& graphs, const Alignment& alignment,
                                  const Pair& pair) {
    const Graph& a = *graphs[0];
    const Tensor& output = a.tensors[pair.tensor[0]];
    const Node& node = a.nodes[output.node];
    const auto is_same = [&](Index input) {
      const Pair* given = alignment.pair(0, input);
      return given != nullptr && (given->reset || given->distance.identical);
    };
    return output.is_output && is_coarse(output.dtype) && node.op->kind == OpKind::eager &&
           alignment.partners[0][output.node] == graphs[1]->tensors[pair.tensor[1]].node &&
           std::ranges::all_of(a.inputs(node), is_same);
  }

  Both<const Rerun*> reruns_;
  std::map<ValueAddress, ValueAddress> sources_;
};

}  // namespace

Result run_in_lockstep(Workshop& workshop) {
  LockstepSurvey survey(workshop.steps);
  const Result recorded = compare(*workshop.traces[0], *workshop.traces[1], {.observer = &survey});
  if (survey.transfers.empty()) {
    throw std::runtime_error("the traces have no tensors in common" +
                             (workshop.steps.empty() ? "" : " in steps " + workshop.steps));
  }
  Both<Wishes> wishes;
  for (const Transfer& transfer : survey.transfers) {
    wishes[0].add_once(transfer.from);
    if (transfer.action == Action::replace_once_recorded) wishes[1].add(transfer.to);
  }
  const auto a = workshop.rerun_a("to save its tensors", std::move(wishes[0]));
  const auto b = workshop.rerun_b("in lockstep", std::move(wishes[1]), survey.transfers, *a);

  LockstepMeasure measure(survey.transfers, {a.get(), b.get()});
  Result result = compare(a->trace(), b->trace(), {.observer = &measure});
  result.runs = recorded.runs;
  result.manifest_differences = recorded.manifest_differences;
  result.snapshots.clear();
  result.from_reruns = true;
  for (Finding& finding : result.findings) {
    survey.restore_ids(finding);
    if (finding.kind == FindingKind::amplified || finding.kind == FindingKind::input) continue;
    finding.proof = {.kernel = true, .own_error = finding.output_error};
  }
  const size_t refused = b->count_refused(survey.transfers);
  result.remarks.push_back(
      fmt::format("in lockstep: B was given {} of A's tensors", survey.transfers.size() - refused));
  if (refused > 0) {
    result.doubts.push_back(fmt::format("{} of B's tensors could not be replaced", refused));
    if (result.findings.empty()) result.verdict = Verdict::inconclusive;
  }
  return result;
}

}  // namespace numtrace
