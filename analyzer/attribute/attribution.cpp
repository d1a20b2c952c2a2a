#include "analyzer/attribute/attribution.h"

#include <algorithm>

#include "analyzer/attribute/describe.h"
#include "analyzer/tolerances.h"

namespace numtrace {
namespace {

// Two times of day may be so near that they pass for two roundings of one number.
bool is_logged_number(const Graph& graph, Index tensor) {
  const auto is_small = [&](Index index) { return graph.tensors[index].count <= kSketchBuckets; };
  return graph.tensors[tensor].provenance == Provenance::data && is_small(tensor) &&
         std::ranges::all_of(graph.inputs(graph.node_of(tensor)), is_small);
}

}  // namespace

Attribution::Attribution(const Setting& setting, CauseLog::ExactFiguresOf exact_figures)
    : setting_(setting), causes_(setting.processes, std::move(exact_figures)) {}

std::vector<Standing> Attribution::add_window(const Checks& checks, bool follows_unrecorded) {
  follows_unrecorded_ = follows_unrecorded;
  for (size_t side = 0; side < 2; ++side) {
    unpaired_[side].follow(checks);
    coverage_[side].add_window(checks);
  }
  lone_results_.add_window(checks);

  std::map<std::pair<Index, const Check*>, Failure> failures;  // In the order of run A.
  for (size_t side = 0; side < 2; ++side) {
    spreads_[side].follow(checks, [&](const Check& check, Taint& taint) {
      examine(checks, check, side, taint, failures[{check.tensor(0), &check}]);
    });
    note_sent(checks, side);
  }
  std::vector<Standing> standings;
  standings.reserve(checks.all.size());
  for (const Check& check : checks.all) standings.push_back(standing_of(checks, check));
  for (auto& [key, failure] : failures) {
    if (!failure.diagnosis || failure.excuse > Excuse::secondary) continue;
    failure.entry.is_secondary = failure.excuse == Excuse::secondary;
    failure.entry.stands_anyway = failure.diagnosis->is_one_kernel && failure.has_clean_inputs;
    causes_.add(checks, *key.second, *failure.diagnosis, failure.entry);
    Standing& standing = standings[key.second - checks.all.data()];
    standing.is_blamed = !failure.entry.is_secondary && !standing.is_set_aside;
    standing.is_inherited = failure.entry.is_secondary;
  }
  regions_.end_window(checks);
  return standings;
}

void Attribution::examine(const Checks& checks, const Check& check, size_t side, Taint& taint,
                          Failure& failure) {
  failure.has_clean_inputs &= taint.is_clean();
  Excuse excuse = is_noise(checks, check) ? Excuse::harmless : excuse_by_inputs(check, taint);
  // A secondary cause stands only where the error that it follows would.
  const bool follows_inputs = excuse == Excuse::secondary;
  if (excuse <= Excuse::secondary) {
    if (!failure.diagnosis)
      failure.diagnosis = diagnose(checks, check, regions_.find(checks, check), setting_);
    excuse = std::max(excuse, excuse_by_program(checks, check, spreads_[side].reads(),
                                                follows_unrecorded_, *failure.diagnosis));
  }
  failure.excuse = std::max(failure.excuse, excuse);
  if (failure.excuse > Excuse::secondary || !failure.diagnosis) return;
  Condition condition = failure.diagnosis->condition;
  if (follows_inputs) condition = std::max(condition, taint.furthest());
  failure.entry.is_data = condition == Condition::reach_model;
  failure.entry.tokens[side] = spreads_[side].start(taint, condition);
}

bool Attribution::is_noise(const Checks& checks, const Check& check) const {
  if (setting_.noise == nullptr || check.outcome == Outcome::other_arguments) return false;
  const double noise = setting_.noise->at(describe_check(checks, check).place);
  return noise > 0 &&
         (check.measured.changed > 0 || check.measured.error() <= tolerance::kNoiseMargin * noise);
}

Standing Attribution::standing_of(const Checks& checks, const Check& check) const {
  Standing standing;
  bool is_used = false;
  for (size_t side = 0; side < 2; ++side) {
    if (checks.at(side, check.tensor(side)) != &check) return {.is_set_aside = true};
    const Tensor& tensor = checks.tensor(check, side);
    const Taint& taint = spreads_[side].taint(check.tensor(side));
    const bool is_logged = setting_.has_model && taint.is_clean() &&
                           is_logged_number(*checks.graphs[side], check.tensor(side));
    standing.is_inherited |= !taint.is_clean();
    standing.is_set_aside |=
        is_logged || (!taint.is_clean() && taint.furthest() == Condition::reach_model);
    standing.is_new |= tensor.is_output || unpaired_[side].reveals_work(check.tensor(side)) ||
                       check.has_failed() || (tensor.from_outside() && !check.measured.identical);
    is_used |= !tensor.is_output || tensor.is_read || tensor.is_result || !check.has_failed();
  }
  standing.is_set_aside |= !is_used;
  return standing;
}

void Attribution::note_sent(const Checks& checks, size_t side) {
  const Graph& graph = *checks.graphs[side];
  for (const auto& [index, error] : checks.sent[side]) {
    const Node& node = graph.nodes[index];
    Sent& sent = sent_[{side, graph.words.key(node.op->group), node.op->sequence}];
    sent.error += error;
    sent.senders = graph.count_of(*node.op);
    sent.has_other_data |= std::ranges::any_of(graph.inputs(node), [&](Index input) {
      return spreads_[side].taint(input).has(Condition::reach_model);
    });
  }
}

}  // namespace numtrace
