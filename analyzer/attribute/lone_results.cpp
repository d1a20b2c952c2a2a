#include "analyzer/attribute/lone_results.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "analyzer/attribute/describe.h"
#include "analyzer/judge/arguments.h"

namespace numtrace {
namespace {

bool has_counterpart(const Checks& checks, size_t side, const Tensor& tensor) {
  return checks.alignment.partners[side][tensor.node] != kNone ||
         checks.alignment.resized[side][tensor.node] != kNone;
}

// This run keeps in two places what the other keeps in one.
bool is_extra_copy(const Checks& checks, size_t side, Index output) {
  const Graph& graph = *checks.graphs[side];
  const Check& check = *checks.at(side, output);
  const Check* original = checks.at(1 - side, check.tensor(1 - side));
  return check.pair->rule == PairRule::repeat && graph.tensors[output].is_kept &&
         graph.node_of(output).has(kCopies) && original != nullptr &&
         checks.tensor(*original, side).is_kept;
}

// A few rows written to a buffer too large to read are known by what was written, and where.
bool is_known_write(const Checks& checks, size_t side, Index output) {
  const Graph& graph = *checks.graphs[side];
  const Node& node = graph.node_of(output);
  const Index partner = checks.alignment.partners[side][graph.tensors[output].node];
  const auto is_known = [&](Index input) {
    return graph.value(input).storage == graph.value(output).storage ||
           is_compared(checks, side, input);
  };
  return graph.tensors[output].fingerprint == nullptr && partner != kNone &&
         graph.value(output).storage != 0 &&
         (node.family() == Family::move || node.family() == Family::scatter) &&
         std::ranges::all_of(graph.inputs(node), is_known) &&
         argument_gap({&graph, checks.graphs[1 - side]}, node,
                      checks.graphs[1 - side]->nodes[partner])
             .differences.empty();
}

}  // namespace

bool LoneResults::matters(const Checks& checks, size_t side, Index index) const {
  const Graph& graph = *checks.graphs[side];
  const Tensor& tensor = graph.tensors[index];
  const Node& node = graph.node_of(index);
  // A yes or no only steers the program, and what it then does is compared.
  const bool is_test = tensor.dtype == DType::boolean && tensor.count == 1;
  // Runs in other pieces each route and count their tokens in their own way.
  const bool is_own_bookkeeping = tensor.basis() == Basis::none && tensor.is_output &&
                                  !is_floating(tensor.dtype) && graph.is_model_work(node);
  const bool is_set_aside =
      (setting_.by_samples && tensor.fingerprint == nullptr) || is_own_bookkeeping;
  // What a collective is given is compared, and its result is not read until it is used.
  const bool is_in_transit =
      node.op->kind == OpKind::collective && has_counterpart(checks, side, tensor);
  if (tensor.count == 0 || is_test || is_set_aside || is_in_transit) return false;

  const bool is_written = tensor.is_output && graph.is_in_place(index);
  if (is_written && is_known_write(checks, side, index)) return false;
  const bool is_computed = unpaired_[side].token_of_computation(index) != kNone;
  if (tensor.is_kept && tensor.is_parameter) return true;
  if (tensor.provenance == Provenance::model) {
    const bool is_other_part = !tensor.is_output && has_counterpart(checks, side, tensor) &&
                               tensor.fingerprint != nullptr && tensor.basis() != Basis::none;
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
    for (const Node& node : graph.nodes) {
      is_compiled_[side] |= is_compiled(*node.op);
      if (node.op->phase == Phase::optimizer) note_update(checks, side, node);
    }
    std::set<std::pair<StringId, const Fingerprint*>> used;
    for (Index index = 0; index < graph.tensors.size(); ++index) {
      const Tensor& tensor = graph.tensors[index];
      if (!tensor.is_output && !tensor.is_result) continue;
      // Gathering or recomputing for a backward pass may give again what is then not needed.
      const Operator& op = *graph.node_of(index).op;
      const std::pair work(op.name, tensor.fingerprint);
      if (tensor.is_read && op.phase == Phase::forward &&
          checks.alignment.partners[side][tensor.node] == kNone)
        used.insert(work);
      if (!tensor.is_result ||
          (op.phase == Phase::backward && tensor.fingerprint != nullptr && used.contains(work)))
        continue;
      if ((checks.at(side, index) == nullptr || is_extra_copy(checks, side, index)) &&
          matters(checks, side, index))
        add(checks, side, index);
    }
  }
}

void LoneResults::note_update(const Checks& checks, size_t side, const Node& node) {
  const Graph& graph = *checks.graphs[side];
  for (const Index output : graph.outputs(node)) {
    if (graph.tensors[output].is_read && graph.is_in_place(output)) {
      first_updates_[side].try_emplace(graph.site(output), unpaired_[side].token_of_tensor(output));
    }
  }
}

Index LoneResults::description_for(const Checks& checks, size_t side, Index index) {
  const Graph& graph = *checks.graphs[side];
  const auto [known, is_new] =
      description_of_site_[side].try_emplace(graph.site(index), descriptions_.size());
  if (!is_new) return known->second;
  const Tensor& tensor = graph.tensors[index];
  const bool is_computed = unpaired_[side].token_of_computation(index) != kNone;
  Region region{.finer = side};
  region.sides[side] = {Work::of(graph, is_computed ? shown_tensor(graph, index) : index)};
  LoneResult& lone =
      descriptions_.emplace_back(LoneResult{side, describe_region(checks.graphs, region)});
  lone.finding.kind = FindingKind::uncompared;
  lone.finding.output_error = HUGE_VAL;
  lone.is_unread =
      tensor.fingerprint == nullptr && checks.alignment.partners[side][tensor.node] != kNone;
  lone.reason = graph.words.text(graph.value(index).reason);
  return known->second;
}

void LoneResults::add(const Checks& checks, size_t side, Index index) {
  const Graph& graph = *checks.graphs[side];
  const Tensor& tensor = graph.tensors[index];
  const Node& node = graph.node_of(index);
  Occurrence& occurrence = occurrences_[side].emplace_back(
      Occurrence{.hash = tensor.fingerprint == nullptr ? side : tensor.fingerprint->hash,
                 .description = description_for(checks, side, index),
                 .step = node.op->step});
  const std::string& module = descriptions_[occurrence.description].finding.place.module;
  occurrence.likeness = combine_keys(combine_keys(text_key(module), node.op->step), tensor.count);
  if (tensor.is_output && graph.is_in_place(index)) {
    const auto earlier = first_updates_[side].find(graph.site(index));
    if (earlier == first_updates_[side].end()) return;
    occurrence.kind = Kind::update;
    occurrence.token = earlier->second;
    last_lone_update_[side] = node.op->step;
    return;
  }
  if (tensor.is_output || !has_counterpart(checks, side, tensor) || tensor.basis() == Basis::none) {
    occurrence.token = unpaired_[side].token_of_computation(index);
  }
  if (!tensor.is_output) return;
  const auto is_used = [&](Index output) {
    return graph.tensors[output].is_read || checks.at(side, output) != nullptr;
  };
  const bool is_in_model = node.op->phase == Phase::backward ||
                           graph.words.process().scopes[node.op->scope].module_class != 0;
  if (node.op->kind == OpKind::fused && std::ranges::any_of(graph.outputs(node), is_used)) {
    occurrence.kind = Kind::kernel_buffer;
  } else if (is_in_model && !is_compiled(*node.op)) {
    occurrence.kind = Kind::unused_by_model;
  }
}

void LoneResults::finish(const std::function<void(const LoneResult&)>& visit) const {
  for (size_t side = 0; side < 2; ++side) {
    std::unordered_map<uint64_t, uint32_t> twins;
    std::unordered_set<uint64_t> alike;
    for (const Occurrence& other : occurrences_[1 - side]) {
      ++twins[other.hash];
      alike.insert(other.likeness);
    }
    for (const Occurrence& occurrence : occurrences_[side]) {
      if (const auto twin = twins.find(occurrence.hash); twin != twins.end() && twin->second > 0) {
        --twin->second;
        continue;
      }
      // A compiler leaves out what nothing uses, and its kernels have buffers of their own.
      const bool is_of_compiling =
          occurrence.kind == Kind::kernel_buffer || (occurrence.kind == Kind::unused_by_model &&
                                                     is_compiled_[1 - side] && !is_compiled_[side]);
      const bool is_confirmed = unpaired_[side].confirmed_by(occurrence.token) != kNone;
      if (is_of_compiling ? !alike.contains(occurrence.likeness)
                          : is_confirmed && occurrence.kind != Kind::update)
        continue;
      LoneResult lone = descriptions_[occurrence.description];
      lone.is_last_update = occurrence.kind == Kind::update &&
                            (is_confirmed || occurrence.token == kNone) &&
                            last_lone_update_ == Both<uint32_t>{occurrence.step, occurrence.step};
      lone.finding.place.step = occurrence.step;
      lone.finding.by_step = {{occurrence.step, HUGE_VAL}};
      visit(lone);
    }
  }
}

}  // namespace numtrace
