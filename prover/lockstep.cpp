#include "prover/lockstep.h"

#include <algorithm>
#include <stdexcept>

#include "analyzer/compare.h"
#include "prover/repetition.h"
#include "util/number_set.h"

namespace numtrace {
namespace {

class LockstepPlanner {
 public:
  LockstepPlanner(const std::string& steps, std::span<const uint64_t> detours)
      : steps_(steps.empty() ? NumberSet() : NumberSet::parse(steps)), detours_(detours) {}

  void read(const Both<size_t>& /*processes*/, const Checks& checks) {
    const Graph& b = *checks.graphs[1];
    note_ids(checks.graphs);
    std::vector<bool> replaced(b.tensors.size());
    for (Index tensor = 0; tensor < b.tensors.size(); ++tensor) {
      if (!steps_.contains(b.node_of(tensor).op->step)) continue;
      std::optional<Transfer> transfer = transfer_into(checks, tensor, detours_);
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
    // If a writer's output was not replaced, this input is the first record of that writer's error.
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
  std::span<const uint64_t> detours_;
  Both<std::map<std::pair<uint32_t, uint64_t>, OpId>> ids_;  // By rank and address.
};

// Tells the judge which tensors were replaced, and gives it exact distances from the snapshots.
class LockstepDistances final : public DistanceSource {
 public:
  LockstepDistances(std::span<const Transfer> transfers, Both<const Rerun*> reruns)
      : reruns_(reruns) {
    for (const Transfer& transfer : transfers) {
      if (transfer.action == Action::replace_once_recorded) {
        sources_.emplace(transfer.to.address, transfer.from.address);
      }
    }
  }

  [[nodiscard]] Measurement measure(const Graphs& graphs, const Pair& pair) const override {
    const ValueAddress b = address_of(*graphs[1], pair.tensor(1));
    const auto source = sources_.find(b);
    if (source == sources_.end() || source->second != address_of(*graphs[0], pair.tensor(0))) {
      return {pair.distance};
    }
    Measurement measured{pair.distance, reruns_[1]->was_replaced(b)};
    if (pair.distance.identical || pair.distance.changed > 0) return measured;
    const auto ours = reruns_[0]->find(source->second);
    const auto theirs = reruns_[1]->find(b);
    if (!ours || !theirs) return measured;
    const Distance exact = exact_distance(*ours, *theirs);
    measured.distance.absolute = exact.absolute;
    measured.distance.norm = std::max(pair.distance.norm, exact.norm);
    return measured;
  }

 private:
  Both<const Rerun*> reruns_;
  std::map<ValueAddress, ValueAddress> sources_;
};

}  // namespace

Result run_in_lockstep(Rerunner& rerunner, const Result& recorded) {
  LockstepPlanner planner(rerunner.steps, recorded.detours);
  compare(*rerunner.traces[0], *rerunner.traces[1],
          {.on_checks = std::bind_front(&LockstepPlanner::read, &planner)});
  if (planner.transfers.empty()) {
    throw std::runtime_error("the traces have no tensors in common" +
                             (rerunner.steps.empty() ? "" : " in steps " + rerunner.steps));
  }
  Both<TensorsToSave> to_save;
  for (const Transfer& transfer : planner.transfers) {
    to_save[0].add_unless_duplicate(transfer.from);
    if (transfer.action == Action::replace_once_recorded) to_save[1].add(transfer.to);
  }
  const auto a = rerunner.rerun_a("to save its tensors", std::move(to_save[0]));
  // Lockstep changes B's numbers, so a rerun of its own must show that it is still the same
  // program.
  Repetition repetition = check_repetition(*rerunner.traces[0], a->trace(), 'A');
  if (repetition.is_close) {
    const auto plain = rerunner.rerun_b("to see that it repeats its trace", {}, {}, *a);
    repetition = check_repetition(*rerunner.traces[1], plain->trace(), 'B');
  }
  if (!repetition.is_close) {
    return {.runs = recorded.runs,
            .from_reruns = true,
            .doubts = {doubt::NotRepeated{repetition.variation}},
            .manifest_differences = recorded.manifest_differences,
            .coverage = recorded.coverage};
  }
  const auto b = rerunner.rerun_b("in lockstep", std::move(to_save[1]), planner.transfers, *a);

  const LockstepDistances measure(planner.transfers, {a.get(), b.get()});
  Result result = compare(a->trace(), b->trace(), {.distances = &measure});
  result.runs = recorded.runs;
  result.manifest_differences = recorded.manifest_differences;
  result.snapshots.clear();
  result.from_reruns = true;
  for (Finding& finding : result.findings) {
    planner.restore_ids(finding);
    if (finding.kind == FindingKind::amplified || finding.kind == FindingKind::input) continue;
    finding.proof = {.kernel = true, .own_error = finding.output_error};
  }
  const size_t refused = b->count_refused(planner.transfers);
  result.remarks.emplace_back(remark::Lockstep{planner.transfers.size() - refused});
  if (refused > 0) {
    result.doubts.emplace_back(doubt::NotReplaced{refused});
    if (result.findings.empty()) result.verdict = Verdict::inconclusive;
  }
  return result;
}

}  // namespace numtrace
