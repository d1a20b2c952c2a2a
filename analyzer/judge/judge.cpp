#include "analyzer/judge/judge.h"

#include <algorithm>

#include "analyzer/judge/arguments.h"
#include "analyzer/judge/blame.h"
#include "analyzer/judge/cause_tracker.h"
#include "analyzer/judge/describe.h"

namespace numtrace {
namespace {

// A number that the program read may come back a few times further off.
constexpr double kHostGain = 5;
constexpr double kLeniencyAfterCause = 3;
constexpr double kRouteMargin = 8;
// One result may be all rounding, as a residual is. Several in a row are no longer a match.
constexpr double kFarApart = 0.2;
constexpr size_t kFewFarApart = 4;
constexpr size_t kMostSnapshotRows = 1000;

size_t finer_side(const Graphs& graphs) {
  const auto kernels = [](const Graph* graph) {
    return std::ranges::count(graph->window.ops, OpKind::fused, &Operator::kind);
  };
  return kernels(graphs[1]) == 0 && kernels(graphs[0]) > 0 ? 1 : 0;
}

// Tensors of a few numbers are left out: their error says little about the run.
bool is_forward_result(const Node& node, const Tensor& tensor) {
  const bool is_forward = node.op->phase == Phase::forward || node.op->phase == Phase::setup;
  return is_forward && tensor.is_output && !tensor.is_side_output &&
         tensor.count > kSketchBuckets && is_floating(tensor.dtype);
}

// Goes through the leading run in order, and holds each pair against what its inputs allow.
class WindowJudge {
 public:
  WindowJudge(const Graphs& graphs, const Alignment& alignment, const JudgeSetup& setup,
              JudgeMemory& memory, Judgement& judgement)
      : graphs_(graphs),
        alignment_(alignment),
        setup_(setup),
        memory_(memory),
        judgement_(judgement),
        lead_(finer_side(graphs)),
        graph_(*graphs[lead_]),
        flow_(graphs, alignment, lead_, memory.errors[lead_]),
        causes_(memory) {
    for (size_t side = 0; side < 2; ++side) standings_[side].resize(graphs[side]->tensors.size());
  }

  void run() {
    follow_other_run();
    for (const Node& node : graph_.nodes) {
      for (const Index input : graph_.inputs(node)) visit(node, input, flow_.expect_input(input));
      if (node.op->kind == OpKind::collective) note_sent(node);
      for (const Index output : graph_.outputs(node))
        visit(node, output, flow_.expect_output(node, output));
    }
    finish();
  }

 private:
  [[nodiscard]] Both<DType> dtypes(const Pair& pair) const {
    return {graphs_[0]->tensors[pair.tensor[0]].dtype, graphs_[1]->tensors[pair.tensor[1]].dtype};
  }

  [[nodiscard]] bool is_repeat(size_t side, Index tensor) const {
    const Index other = alignment_.pair(side, tensor)->tensor[1 - side];
    return alignment_.pair_of[side][tensor] != alignment_.pair_of[1 - side][other];
  }

  // The other run has rounding of its own on the way to each pair.
  void follow_other_run() {
    const size_t side = 1 - lead_;
    const Graph& graph = *graphs_[side];
    Propagation flow(graphs_, alignment_, side, memory_.errors[side]);
    expected_there_.resize(graph.tensors.size());
    const auto settle = [&](Index tensor, const Error& expected) {
      flow.error[tensor] = expected_there_[tensor] = expected;
      const Pair* pair = alignment_.pair(side, tensor);
      if (pair == nullptr) return;
      const Limits limits = limits_for(expected, pair->distance, dtypes(*pair));
      const bool explained = hold_against(limits, pair->distance) == Outcome::explained;
      if (!explained && !pair->firm) return;
      flow.error[tensor] =
          pair->reset ? Error{} : measured_error(expected, pair->distance, explained);
      // The leading run may reject a pair that only a kernel's rough estimate admits.
      flow.error[tensor].through_kernel = expected.through_kernel && !pair->firm;
      if (is_repeat(side, tensor)) mark_checked(side, tensor);
    };
    for (const Node& node : graph.nodes) {
      for (const Index input : graph.inputs(node)) settle(input, flow.expect_input(input));
      for (const Index output : graph.outputs(node)) {
        const Pair* pair = alignment_.pair(side, output);
        const bool agrees = pair != nullptr && pair->distance.identical;
        settle(output, agrees ? Error{} : flow.expect_output(node, output));
      }
    }
    flow.carry_over();
  }

  [[nodiscard]] Error allowance(const Pair& pair, Error here) const {
    const Error& there = expected_there_[pair.tensor[1 - lead_]];
    here.coarse |= there.coarse;
    // Eager operators have exact models, so a generated kernel is held to theirs.
    if (there.through_kernel && !here.through_kernel) return here;
    here.unbounded |= there.unbounded;
    here.flip = std::max(here.flip, there.flip);
    const double norm = pair.distance.norm;
    const auto [tight, loose] = std::minmax({here.total(norm), there.total(norm)});
    if (there.total(norm) > here.total(norm)) {
      here.absolute = there.absolute;
      here.relative = there.relative;
    }
    // Both routes compute one function, so they pass error on alike. Worst cases pile up along a
    // spelled-out route, and the shorter one knows better.
    const double most = kRouteMargin * std::max(tight, unit_roundoff(dtypes(pair)[0]) * norm);
    if (!here.coarse && tight > 0 && loose > most) {
      here.absolute = most;
      here.relative = 0;
    }
    return here;
  }

  // Without a cause, a large error that comes back from the program is no proof of a match: what
  // was read may only have been a residual, which is all rounding.
  void charge_to_earliest_cause(Error& expected) const {
    expected.cause = std::min(expected.cause, causes_.earliest());
    expected.unbounded |= expected.cause == kNone;
  }

  // Error that reaches a tensor by ways other than the recorded data flow.
  void allow_for_origin(const Node& node, const Pair& pair, Error& expected) const {
    const Tensor& here = graph_.tensors[pair.tensor[lead_]];
    const Tensor& there = graphs_[1 - lead_]->tensors[pair.tensor[1 - lead_]];
    const bool enters = here.is_output ? node.family == Family::entry && node.input_count == 0
                                       : here.from_outside() || there.from_outside();
    const bool earlier = here.written_earlier || there.written_earlier;
    if (!enters && !earlier) return;
    const double escaped = std::max(memory_.read_error, memory_.result_error);
    expected.absolute = std::max(expected.absolute, std::min(escaped, 2.0) * pair.distance.norm);
    expected.unbounded |= earlier || setup_.starts_midway || std::isinf(escaped);
    if (earlier || escaped > kPartedError) charge_to_earliest_cause(expected);
  }

  void allow_for_noise(const Pair& pair, Error& expected) const {
    const double noise =
        setup_.noise->at(place_of(*graphs_[0], shown_tensor(*graphs_[0], pair.tensor[0])));
    expected.absolute =
        std::max(expected.absolute, at_most(2 * std::min(noise, 2.0) * pair.distance.norm));
    expected.unbounded |= std::isinf(noise) || (noise > 0 && pair.distance.changed > 0);
  }

  // Arguments that differ by more than the numbers the program read can explain.
  std::vector<Difference> check_arguments(const Node& node, const Pair& pair,
                                          Error& expected) const {
    const Index partner = alignment_.partners[lead_][&node - graph_.nodes.data()];
    if (partner == kNone || pair.distance.identical) return {};
    Both<const Node*> nodes{};
    nodes[lead_] = &node;
    nodes[1 - lead_] = &graphs_[1 - lead_]->nodes[partner];
    auto differences =
        argument_differences(graphs_, *nodes[0], *nodes[1], kHostGain * memory_.read_error);
    if (!differences.empty()) return differences;
    const double drift = argument_drift(graphs_, *nodes[0], *nodes[1]);
    if (drift > 0) expected.absolute += std::min(drift, 2.0) * pair.distance.norm;
    if (drift > kPartedError) charge_to_earliest_cause(expected);
    return {};
  }

  void visit(const Node& node, Index tensor, const Error& from_inputs) {
    flow_.error[tensor] = from_inputs;
    const Pair* pair = alignment_.pair(lead_, tensor);
    if (pair == nullptr) return;
    const Distance& distance = pair->distance;
    const bool is_output = graph_.tensors[tensor].is_output;
    Error expected = allowance(*pair, from_inputs);
    std::vector<Difference> arguments;
    if (!distance.identical) allow_for_origin(node, *pair, expected);
    if (!distance.identical && setup_.noise != nullptr) allow_for_noise(*pair, expected);
    if (is_output) arguments = check_arguments(node, *pair, expected);
    const Limits limits =
        limits_for(expected, distance, dtypes(*pair),
                   expected.cause == kNone ? pair->leniency : kLeniencyAfterCause);
    Outcome outcome = hold_against(limits, distance);
    // Other arguments need no margin of doubt: it is enough that they show.
    if (std::ranges::any_of(arguments, is_certainly_other) && !expected.unbounded &&
        distance.absolute > 2 * expected.total(distance.norm)) {
      outcome = Outcome::excessive;
    }
    if (outcome != Outcome::explained && !pair->firm && distance.changed == 0) return;

    Error& known = flow_.error[tensor] =
        measured_error(expected, distance, outcome == Outcome::explained);
    const double allowed = distance.norm > 0 ? limits.with_flips / distance.norm : 0;
    const bool is_news = is_output || reveals_a_writer(*pair);
    const bool blamed =
        outcome == Outcome::excessive || (outcome == Outcome::flipped && known.cause == kNone);
    if (blamed) {
      const bool again = is_output && blamed_node_ == &node && outcome == Outcome::excessive &&
                         node.op->kind != OpKind::fused;
      if (!again) last_cause_ = blame({*pair, outcome, allowed, std::move(arguments)});
      known.cause = last_cause_;
      blamed_node_ = is_output && outcome == Outcome::excessive ? &node : nullptr;
      known.hops = 0;
    }
    if (distance.identical) known.cause = expected.cause;  // For the tracker to see it end.
    if (known.cause != kNone) {
      causes_.follow({node, graph_.tensors[tensor], *pair, leaves_the_trace(node, *pair)}, expected,
                     blamed, known);
      // A test such as isnan() agrees whatever the error.
      if (known.cause == kNone && is_floating(graph_.tensors[tensor].dtype))
        causes_.end_all_behind(graph_, flow_.error, tensor);
    }
    if (!pair->reset) note_escape(node, *pair);
    const bool is_unused = known.cause != kNone && causes_.all()[known.cause].unused;
    if (is_news && !is_unused && !is_repeat(lead_, tensor))
      report(node, *pair, expected, allowed, blamed);
    if (pair->reset) known = {};
    mark_checked(lead_, tensor);
    mark_checked(1 - lead_, pair->tensor[1 - lead_]);
  }

  // Whether an input shows something that no compared output has shown.
  [[nodiscard]] bool reveals_a_writer(const Pair& pair) const {
    const Index input = pair.tensor[lead_];
    if (graph_.tensors[input].from_outside()) return !pair.distance.identical;
    return std::ranges::any_of(graph_.writers(input), [&](Index writer) {
      return standings_[lead_][writer] == Standing::unchecked;
    });
  }

  void mark_checked(size_t side, Index tensor) {
    standings_[side][tensor] = Standing::checked;
    vouch_for_sources(*graphs_[side], alignment_.resized[side], tensor, standings_[side]);
  }

  CauseId blame(const Failure& failure) {
    Cause cause = assign_blame(graphs_, alignment_, standings_, lead_, failure);
    for (size_t side = 0; side < 2; ++side)
      cause.finding.sides[side].process = setup_.processes[side];
    if (setup_.exact_figures) cause.finding.exact = setup_.exact_figures(graphs_, failure.pair);
    cause.finding.accepted = acceptance_of(cause.finding, setup_.rules);
    return causes_.add(std::move(cause));
  }

  [[nodiscard]] bool leaves_the_trace(const Node& node, const Pair& pair) const {
    const Tensor& here = graph_.tensors[pair.tensor[lead_]];
    if (!here.is_output) return node.output_count == 0;
    return !here.is_read && !here.is_side_output && !here.feeds_own_kernel &&
           !graphs_[1 - lead_]->tensors[pair.tensor[1 - lead_]].is_read;
  }

  void note_escape(const Node& node, const Pair& pair) {
    if (pair.distance.identical || !leaves_the_trace(node, pair)) return;
    const double error = pair.distance.changed > 0 ? HUGE_VAL : pair.distance.error();
    if (node.output_count == 0 && graph_.tensors[pair.tensor[lead_]].count == 1) {
      memory_.read_error = std::max(memory_.read_error, error);
    } else if (node.output_count == 0 || node.op->phase == Phase::forward) {
      memory_.result_error = std::max(memory_.result_error, error);
    }
  }

  void note_sent(const Node& node) {
    double& sent = judgement_.sent[{graph_.words.text(node.op->group), node.op->sequence}];
    for (const Index input : graph_.inputs(node)) {
      const Tensor& tensor = graph_.tensors[input];
      const double norm = tensor.print == nullptr ? 0 : norm_of(*tensor.print);
      const Error& error = flow_.error[input];
      const bool is_unknown = error.unbounded || (tensor.print == nullptr && error.relative > 0);
      sent += is_unknown ? HUGE_VAL : error.total(norm) + unit_roundoff(tensor.dtype) * norm;
    }
  }

  [[nodiscard]] PairRow row_for(const Pair& pair, double allowed, bool blamed) const {
    PairRow row = describe_pair(graphs_, pair, lead_);
    row.input_error = flow_.input_error(graph_.node_of(shown_tensor(graph_, pair.tensor[lead_])));
    row.allowed_error = allowed;
    row.blamed = blamed;
    row.inherited = !blamed && flow_.error[pair.tensor[lead_]].cause != kNone;
    return row;
  }

  void report(const Node& node, const Pair& pair, const Error& expected, double allowed,
              bool blamed) {
    const double error = pair.distance.error();

    const auto row = [&] { return row_for(pair, allowed, blamed); };
    judgement_.bits_differ |= !pair.distance.identical;
    if (is_floating(dtypes(pair)[0])) judgement_.statistics.add(node.op->step, error, allowed);
    if (error > 0 && !causes_.any_stands() && !expected.unbounded && !judgement_.first_harmless) {
      judgement_.first_harmless = row();
    }
    const double ordinary = std::max(kPartedError, 16 * unit_roundoff(dtypes(pair)[0]));
    if (expected.unbounded && expected.cause == kNone && error > ordinary &&
        !judgement_.unexplained) {
      judgement_.unexplained = row();
    }
    if (error > 0 && is_forward_result(node, graph_.tensors[pair.tensor[lead_]])) {
      far_apart_ = error > kFarApart && expected.cause == kNone && !blamed ? far_apart_ + 1 : 0;
      if (far_apart_ == 1) first_far_apart_ = row();
      if (far_apart_ == kFewFarApart && !judgement_.magnified)
        judgement_.magnified = first_far_apart_;
    }
    std::optional<ExactFigures> exact;
    if (setup_.exact_figures && judgement_.snapshots.size() < kMostSnapshotRows) {
      exact = setup_.exact_figures(graphs_, pair);
    }
    if (!exact && !setup_.on_pair) return;
    PairRow full = row();
    full.exact = std::move(exact);
    if (setup_.on_pair) setup_.on_pair(full);
    if (full.exact) judgement_.snapshots.push_back(std::move(full));
  }

  void finish() {
    flow_.carry_over();
    if (!judgement_.first_resize) judgement_.first_resize = first_resize(graphs_, alignment_);
    for (size_t side = 0; side < 2; ++side) {
      judgement_.coverage[side].add_window(*graphs_[side], alignment_, side, standings_[side]);
    }
    if (setup_.observer != nullptr) {
      setup_.observer->judged(
          {setup_.processes, graphs_, alignment_, standings_, lead_, flow_.error, causes_.all()});
    }
    causes_.finish(judgement_);
  }

  const Graphs& graphs_;
  const Alignment& alignment_;
  const JudgeSetup& setup_;
  JudgeMemory& memory_;
  Judgement& judgement_;
  size_t lead_;
  const Graph& graph_;
  Propagation flow_;
  std::vector<Error> expected_there_;
  Standings standings_;
  CauseTracker causes_;
  CauseId last_cause_ = kNone;
  std::optional<PairRow> first_far_apart_;
  size_t far_apart_ = 0;
  const Node* blamed_node_ = nullptr;  // One fault may show in several of its outputs.
};

}  // namespace

void judge_window(const Graphs& graphs, const Alignment& alignment, const JudgeSetup& setup,
                  JudgeMemory& memory, Judgement& judgement) {
  WindowJudge(graphs, alignment, setup, memory, judgement).run();
}

}  // namespace numtrace
