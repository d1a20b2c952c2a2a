#include "analyzer/attribute/spread.h"

#include <algorithm>
#include <utility>

#include "analyzer/attribute/describe.h"
#include "analyzer/tolerances.h"

namespace numtrace {
namespace {

bool is_back_at_rounding(const Taint& taint, const Check& check, const Tensor& tensor) {
  const Distance& distance = check.measured;
  if (check.has_failed() || distance.identical) return distance.identical;
  const double error = distance.error();
  const double ambient = std::max<double>(taint.ambient, unit_roundoff(tensor.dtype));
  const bool has_collapsed = error * tolerance::kCollapse <= check.input_error;
  if (error > tolerance::kAmbientMargin * ambient &&
      !(has_collapsed && error <= tolerance::kSlightError)) {
    return false;
  }
  if (taint.furthest() == Condition::part_runs) return true;
  // Dilution is not enough, and nor is averaging into a few numbers.
  const double fall = tensor.is_output ? tolerance::kOutputFall : tolerance::kViewFall;
  return distance.absolute * fall <= check.estimate && error * fall <= check.input_error &&
         (has_collapsed || tensor.count > kSketchBuckets);
}

bool parts_the_runs(const Taint& taint, const Check& check, const Graph& graph, Index index) {
  const Tensor& tensor = graph.tensors[index];
  if (check.measured.size_differs) return false;
  if (check.measured.changed > 0) return tensor.is_result;
  const double ambient = std::max<double>(taint.ambient, unit_roundoff(tensor.dtype));
  const bool is_forward_result = graph.is_forward(index) && (tensor.is_output || tensor.is_result);
  return is_forward_result &&
         check.measured.error() >
             std::max(tolerance::kParted, 2 * tolerance::kAmbientMargin * ambient);
}

// Scores that differ are a result, even though the same token is then picked.
bool hides_behind_choice(const Checks& checks, size_t side, Index scores) {
  const Graph& graph = *checks.graphs[side];
  const Node& node = graph.node_of(scores);
  return node.family() == Family::choose && !node.has(kSideOutputs) &&
         !graph.tensors[scores].is_output &&
         std::ranges::any_of(graph.outputs(node), [&](Index output) {
           const Tensor& choice = graph.tensors[output];
           const Check* check = checks.at(side, output);
           return !is_floating(choice.dtype) && (choice.is_read || choice.is_result) &&
                  check != nullptr && check->measured.identical;
         });
}

}  // namespace

Condition Taint::furthest() const {
  const auto* found = std::ranges::find_if(causes, [](Index set) { return set != kNone; });
  return static_cast<Condition>(found - causes.begin());
}

void Spread::follow(const Checks& checks, const OnFailure& on_failure) {
  const Graph& graph = *checks.graphs[side_];
  flow_.begin(graph);
  graph.for_each_tensor(
      [&](const Node& /*node*/, Index tensor) { visit(checks, tensor, on_failure); });
  flow_.end();
}

Index Spread::start(Taint& taint, Condition condition) {
  const Index token = lineage_.add();
  taint[condition] = lineage_.unite(taint[condition], token);
  return token;
}

Taint Spread::inherit(Index tensor) {
  Taint taint;
  flow_.for_each_source(tensor, [&](const Taint& source) {
    taint.ambient = std::max(taint.ambient, source.ambient);
    if (source.is_clean()) return;
    for (size_t i = 0; i < taint.causes.size(); ++i) {
      taint.causes[i] = lineage_.unite(taint.causes[i], source.causes[i]);
    }
  });
  return taint;
}

void Spread::advance(Taint& taint, Condition from, Condition to) {
  taint[to] = lineage_.unite(taint[to], std::exchange(taint[from], kNone));
}

void Spread::visit(const Checks& checks, Index index, const OnFailure& on_failure) {
  const Graph& graph = *checks.graphs[side_];
  const Tensor& tensor = graph.tensors[index];
  const Check* check = checks.at(side_, index);
  if (check != nullptr && check->measured.identical && !check->has_failed()) return;
  Taint& taint = flow_[index] = inherit(index);
  if (check != nullptr && !taint.is_clean() && is_back_at_rounding(taint, *check, tensor))
    taint = {};
  if (hides_behind_choice(checks, side_, index)) lineage_.mark(taint[Condition::reach_result]);
  if (check != nullptr && check->has_failed()) on_failure(*check, taint);
  if (check != nullptr) {
    const bool is_rounding = taint.is_clean() || taint.furthest() == Condition::part_runs;
    reads_.note(checks, *check, is_rounding && check->measured.changed == 0);
    if (taint.is_clean())
      taint.ambient = static_cast<float>(std::min(check->measured.error(), 2.0));
    if (taint.has(Condition::part_runs) && parts_the_runs(taint, *check, graph, index)) {
      advance(taint, Condition::part_runs, Condition::change_result);
    }
    if (taint.has(Condition::reach_result)) {
      first_faults_.try_emplace(graph.site(index), taint[Condition::reach_result]);
    }
  }
  if (taint.has(Condition::reach_model) && tensor.is_output && is_use_by_model(graph, index)) {
    note_use(graph, index);
    advance(taint, Condition::reach_model, Condition::reach_result);
  }
  if (!taint.is_clean()) arrive(checks, index, check);
}

bool Spread::is_use_by_model(const Graph& graph, Index output) const {
  const Node& node = graph.node_of(output);
  const Tensor& tensor = graph.tensors[output];
  if (node.op->kind == OpKind::collective) return false;
  const bool arranges = node.family() == Family::move || node.family() == Family::entry;
  // A logged time is one number, wherever it is handled.
  if (tensor.count > 1 || node.has(kMultipliesMatrices)) {
    if (graph.is_model_work(node)) return true;
    if (!setting_.has_model && (!arranges || tensor.count > kSketchBuckets)) return true;
  }
  // Labels meet a model's results in a loss. Metrics are only put side by side with them.
  bool meets_model = false;
  bool selects = false;
  for (const Index source : graph.sources(output)) {
    const Tensor& operand = graph.tensors[source];
    const bool is_data = flow_[source].has(Condition::reach_model);
    meets_model |= !is_data && operand.provenance == Provenance::model;
    selects |= is_data && is_floating(operand.dtype) != is_floating(tensor.dtype);
  }
  return meets_model && (!arranges || selects);
}

void Spread::note_use(const Graph& graph, Index output) {
  const Operator& op = *graph.node_of(output).op;
  for (const Index source : graph.sources(output)) {
    Taint& taint = flow_[source];
    if (!taint.has(Condition::reach_model)) continue;
    const Tensor& operand = graph.tensors[source];
    uses_.push_back({taint[Condition::reach_model], op.name, op.scope, graph.value(source).name,
                     is_floating(operand.dtype) && operand.provenance < Provenance::model});
  }
}

void Spread::arrive(const Checks& checks, Index index, const Check* check) {
  const Tensor& tensor = checks.graphs[side_]->tensors[index];
  Taint& taint = flow_[index];
  if (check != nullptr && check->is_replaced) {
    // Nothing later can show what the error would have done.
    lineage_.mark(taint[Condition::reach_result]);
    taint = {};
  }
  // Where the other run goes on with an output, that run shows what becomes of it.
  const Tensor& other = check == nullptr ? tensor : checks.tensor(*check, 1 - side_);
  // Copies fill caches and buckets, whose layout is each run's own affair.
  const bool is_kept = tensor.is_kept && other.is_kept &&
                       checks.graphs[side_]->node_of(index).family() != Family::move;
  const bool leaves = is_kept || (tensor.is_result && (!tensor.is_output || !other.is_read));
  // The next step's mask and positions are left over at the end of every loop.
  const bool is_left_over =
      tensor.is_output && tensor.provenance == Provenance::constant && setting_.has_model;
  if (!leaves || is_left_over || taint.is_clean() || taint.furthest() > Condition::change_result)
    return;
  lineage_.mark(taint[Condition::reach_result]);
  lineage_.mark(taint[Condition::change_result]);
  if (!tensor.is_output) reads_.mislead();
}

std::vector<std::optional<Use>> Spread::first_uses(const Vocabulary& words,
                                                   const std::vector<Index>& tokens) const {
  std::vector<std::optional<Use>> found(tokens.size());
  if (uses_.empty()) return found;
  Lineage used = lineage_;
  used.clear_marks();
  for (Index use = 0; use < uses_.size(); ++use) used.mark(uses_[use].causes, use);
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (!used.is_marked(tokens[i])) continue;
    const DataUse& use = uses_[used.stamp(tokens[i])];
    Use& described = found[i].emplace(use_of(words, use.op, use.scope, use.argument));
    if (!use.is_weight) described.parameter.clear();
  }
  return found;
}

std::vector<uint64_t> Spread::detours() const {
  std::vector<uint64_t> sites;
  for (const auto& [site, faults] : first_faults_) {
    if (!lineage_.is_marked(faults)) sites.push_back(site);
  }
  std::ranges::sort(sites);
  return sites;
}

}  // namespace numtrace
