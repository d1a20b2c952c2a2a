#include "analyzer/attribute/lone_results.h"

#include <algorithm>
#include <unordered_set>

#include "analyzer/attribute/describe.h"

namespace numtrace {

bool LoneResults::matters(const Checks& checks, size_t side, Index index) const {
  const Graph& graph = *checks.graphs[side];
  const Tensor& tensor = graph.tensors[index];
  const Node& node = graph.node_of(index);
  const bool has_counterpart = checks.alignment.partners[side][tensor.node] != kNone ||
                               checks.alignment.resized[side][tensor.node] != kNone;
  // A yes or no only steers the program, and what it then does is compared.
  const bool is_test = tensor.dtype == DType::boolean && tensor.count == 1;
  const bool is_set_aside = setting_.by_samples && tensor.fingerprint == nullptr;
  // What a collective is given is compared, and its result is not read until it is used.
  const bool is_in_transit = node.op->kind == OpKind::collective && has_counterpart;
  if (tensor.count == 0 || is_test || is_set_aside || is_in_transit) return false;

  const bool is_written = tensor.is_output && graph.is_in_place(index);
  const bool is_computed = unpaired_[side].token_of_computation(index) != kNone;
  if (tensor.provenance == Provenance::model) {
    const bool is_other_part =
        !tensor.is_output && has_counterpart && tensor.fingerprint != nullptr;
    return is_computed || is_written || is_other_part;
  }
  // Masks, counters, logged times, prefetched batches and initial weights are no results.
  const bool initialises =
      (node.op->flags & kOpRandom) != 0 ||
      (is_written && setting_.has_model &&
       (node.op->phase == Phase::setup || tensor.provenance == Provenance::drawn));
  return tensor.provenance != Provenance::constant && is_computed && !initialises &&
         !node.is_racing && (tensor.count > kSketchBuckets || !setting_.has_model);
}

void LoneResults::add_window(const Checks& checks) {
  if (setting_.is_loader) return;
  for (size_t side = 0; side < 2; ++side) {
    const Graph& graph = *checks.graphs[side];
    for (Index tensor = 0; tensor < graph.tensors.size(); ++tensor) {
      is_compiled_[side] |= (graph.node_of(tensor).op->flags & kOpCompiled) != 0 ||
                            graph.node_of(tensor).op->kind == OpKind::fused;
      // That the other run has these numbers somewhere does not show that it keeps them here.
      const Check* check = checks.at(side, tensor);
      if (check != nullptr &&
          !(check->pair->rule == PairRule::repeat && graph.tensors[tensor].is_kept))
        continue;
      if (graph.tensors[tensor].is_output && graph.node_of(tensor).op->phase == Phase::optimizer) {
        first_updates_[side].try_emplace(graph.site(tensor),
                                         unpaired_[side].token_of_tensor(tensor));
      }
      if (graph.tensors[tensor].is_result && matters(checks, side, tensor))
        add(checks, side, tensor);
    }
  }
}

void LoneResults::add(const Checks& checks, size_t side, Index index) {
  const Graph& graph = *checks.graphs[side];
  const Tensor& tensor = graph.tensors[index];
  const Operator& op = *graph.node_of(index).op;
  const auto [known, is_new] =
      description_of_site_[side].try_emplace(graph.site(index), descriptions_.size());
  if (is_new) {
    Region region{.finer = side};
    const bool is_computed = unpaired_[side].token_of_computation(index) != kNone;
    region.sides[side] = {Work::of(graph, is_computed ? shown_tensor(graph, index) : index)};
    LoneResult& lone =
        descriptions_.emplace_back(LoneResult{side, describe_region(checks.graphs, region)});
    lone.finding.kind = FindingKind::uncompared;
    lone.finding.output_error = HUGE_VAL;
    lone.is_unread =
        tensor.fingerprint == nullptr && checks.alignment.partners[side][tensor.node] != kNone;
    lone.reason = graph.words.text(graph.value(index).reason);
  }
  const bool is_update =
      tensor.is_output && op.phase == Phase::optimizer && graph.is_in_place(index);
  if (is_update) last_lone_update_[side] = op.step;
  const bool is_only_copied = !tensor.is_output &&
                              checks.alignment.partners[side][tensor.node] == kNone &&
                              checks.alignment.resized[side][tensor.node] == kNone;
  const Index computation = unpaired_[side].token_of_computation(index);
  descriptions_[known->second].is_last_update = is_update;
  // A compiler leaves out what nothing uses, and its kernels have buffers of their own.
  const bool is_in_model = op.kind == OpKind::fused || op.phase == Phase::backward ||
                           graph.words.process().scopes[op.scope].module_class != 0;
  const uint64_t place =
      combine_keys(text_key(descriptions_[known->second].finding.place.module), op.step);
  occurrences_[side].push_back(
      {.hash = tensor.fingerprint == nullptr ? side : tensor.fingerprint->hash,
       .description = known->second,
       .step = op.step,
       .excused_by = is_update ? first_updates_[side].at(graph.site(index))
                               : (is_only_copied || (tensor.is_output && !graph.is_in_place(index))
                                      ? computation
                                      : kNone),
       .compiled_key = tensor.is_output && is_in_model && !graph.is_in_place(index)
                           ? combine_keys(place, tensor.count)
                           : 0});
}

void LoneResults::finish(const std::function<void(const LoneResult&)>& visit) const {
  for (size_t side = 0; side < 2; ++side) {
    std::unordered_map<uint64_t, uint32_t> twins;
    std::unordered_set<uint64_t> alike;
    for (const Occurrence& other : occurrences_[1 - side]) {
      ++twins[other.hash];
      alike.insert(other.compiled_key);
    }
    for (const Occurrence& occurrence : occurrences_[side]) {
      if (const auto twin = twins.find(occurrence.hash); twin != twins.end() && twin->second > 0) {
        --twin->second;
        continue;
      }
      const uint64_t key = occurrence.compiled_key;
      if ((is_compiled_[0] || is_compiled_[1]) && key != 0 && !alike.contains(key)) continue;
      const bool is_confirmed = unpaired_[side].confirmed_by(occurrence.excused_by) != kNone;
      LoneResult lone = descriptions_[occurrence.description];
      if (is_confirmed && !lone.is_last_update) continue;
      lone.is_last_update &= is_confirmed && occurrence.step == last_lone_update_[0] &&
                             occurrence.step == last_lone_update_[1];
      lone.finding.place.step = occurrence.step;
      lone.finding.by_step = {{occurrence.step, HUGE_VAL}};
      visit(lone);
    }
  }
}

}  // namespace numtrace
