#include "prover/suspect.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "analyzer/compare.h"

namespace numtrace {
namespace {

bool lies_in(const Graph& graph, ValueId value) {
  return value >= graph.window.first_value &&
         value - graph.window.first_value < graph.tensors.size();
}

class SuspectSurvey final : public WindowObserver {
 public:
  explicit SuspectSurvey(const Finding& finding) : finding_(finding) {}

  void judged(const JudgedWindow& window) override {
    const Graph& b = *window.graphs[1];
    if (window.processes[1] == finding_.sides[1].process && lies_in(b, finding_.sides[1].output)) {
      describe_first_occurrence(window);
    }
    for (const Cause& cause : window.causes) {
      if (cause.stands() && lies_in(b, cause.finding.sides[1].output) &&
          is_same_fault(finding_, cause.finding)) {
        add_sites(window, cause.finding.sides[1].output - b.window.first_value);
      }
    }
    // Drift hides later occurrences from the judge, so they are found by their site.
    for (Index tensor = 0; tensor < b.tensors.size(); ++tensor) {
      if (!sites_.contains(site_of(b, tensor))) continue;
      if (const auto transfer = transfer_into(window, tensor)) suspect.outputs.push_back(*transfer);
    }
  }

  Suspect suspect;
  bool found = false;

 private:
  void describe_first_occurrence(const JudgedWindow& window) {
    found = true;
    for (size_t side = 0; side < 2; ++side) {
      suspect.recipes[side] = recipe_for(*window.graphs[side], finding_.sides[side], side);
    }
    const Graph& b = *window.graphs[1];
    for (const Node& node : b.nodes) {
      if (!is_member(finding_.sides[1], b.id(*node.op))) continue;
      for (const Index input : b.inputs(node)) add_input(window, input);
    }
  }

  void add_input(const JudgedWindow& window, Index input) {
    const Graph& b = *window.graphs[1];
    const auto writers = b.writers(input);
    const auto is_inside = [&](Index writer) {
      return is_member(finding_.sides[1], b.value(writer).op);
    };
    const auto add = [&](Index tensor) {
      const auto transfer = transfer_into(window, tensor);
      if (transfer) suspect.inputs.push_back(*transfer);
      return transfer.has_value();
    };
    if (b.tensors[input].print == nullptr || b.tensors[input].count == 0 ||
        std::ranges::any_of(writers, is_inside) || add(input)) {
      return;
    }
    if (writers.empty() || !std::ranges::all_of(writers, add)) ++suspect.unmatched_inputs;
  }

  // A generated kernel does much else besides, which must stay as it is so as not to hide a fault.
  void add_sites(const JudgedWindow& window, Index blamed) {
    const Graph& b = *window.graphs[1];
    sites_.insert(site_of(b, blamed));
    const Node& node = b.node_of(blamed);
    if (!b.tensors[blamed].is_output) return;
    for (const Index output : b.outputs(node)) {
      const Pair* pair = window.alignment.pair(1, output);
      if (node.op->kind != OpKind::fused ||
          (pair != nullptr && window.errors[pair->tensor[window.lead]].cause != kNone)) {
        sites_.insert(site_of(b, output));
      }
    }
  }

  const Finding& finding_;
  std::set<uint64_t> sites_;
};

}  // namespace

Suspect survey_suspect(TraceSource& a, TraceSource& b, const Finding& finding) {
  SuspectSurvey survey(finding);
  compare(a, b, {.observer = &survey});
  if (!survey.found) throw std::runtime_error("the finding has no tensor in run B");
  return std::move(survey.suspect);
}

bool is_same_fault(const Finding& known, const Finding& later) {
  std::vector<Finding> findings{known};
  fold_finding(findings, later);
  return findings.size() == 1;
}

}  // namespace numtrace
