#include "analyzer/judge/judge.h"

#include <algorithm>

#include "analyzer/judge/arguments.h"

namespace numtrace {
namespace {

Both<DType> dtypes_of(const Graphs& graphs, const Pair& pair) {
  return {graphs[0]->tensors[pair.tensor(0)].dtype, graphs[1]->tensors[pair.tensor(1)].dtype};
}

// Tensors of a few numbers are left out, and so are gradients: either may be all rounding.
bool is_activation(const Graph& graph, Index index) {
  const Tensor& tensor = graph.tensors[index];
  return graph.is_forward(index) && tensor.is_output && tensor.count > kSketchBuckets &&
         is_floating(tensor.dtype);
}

Outcome hold_against(const Finite& limits, const Distance& distance) {
  if (distance.identical) return Outcome::explained;
  if (distance.nonfinite_differs || distance.size_differs) return Outcome::excessive;
  if (distance.mask_differs) {
    return limits.with_flips > limits.smooth ? Outcome::flipped : Outcome::excessive;
  }
  if (distance.changed > 0) {
    return distance.changed <= std::round(limits.changed) ? Outcome::flipped : Outcome::excessive;
  }
  if (distance.absolute <= limits.smooth + distance.imprecision * distance.norm)
    return Outcome::explained;
  return distance.absolute <= limits.with_flips ? Outcome::flipped : Outcome::excessive;
}

// A wrong value is close to nothing, so tensors that only look alike and then fail were no pair.
// Data is the exception: nothing but its values could pair it.
bool may_fail(const Graphs& graphs, const Pair& pair) {
  return pair.is_firm() ||
         (pair.rule == PairRule::close && graphs[0]->tensors[pair.tensor(0)].from_outside() &&
          graphs[1]->tensors[pair.tensor(1)].from_outside());
}

// What is known of a tensor's error once it has been measured.
Error measured_error(const Error& expected, const Distance& distance, bool explained,
                     bool is_activation) {
  if (distance.identical) return {};
  Error error{.coarse = expected.coarse, .entering = float(std::min(distance.error(), 2.0))};
  if (!distance.is_measurable()) {
    error.absolute = distance.norm;
    error.no_limit = distance.size_differs ? NoLimit::other_size : NoLimit::unmeasurable;
  } else if (distance.changed > 0) {
    error.flip = std::sqrt(distance.changed);
    error.no_limit = NoLimit::other_choices;
  } else if (explained && distance.guess >= 0) {
    const double likely = std::max<double>(distance.guess, expected.entering * distance.norm);
    error.absolute = std::max(distance.absolute, std::min(likely, expected.total(distance.norm)));
    error.entering = error.absolute > 0 ? static_cast<float>(error.absolute / distance.norm) : 0;
  } else if (explained && expected.absolute == 0 && expected.relative > 0) {
    // Only proportional error was expected and no more was found, so it is still of that kind.
    error.relative = distance.relative();
  } else {
    error.absolute = distance.absolute;
  }
  if (explained) error.cast = expected.cast;
  if (distance.error() > tolerance::kFarApart) {
    error.far_apart = std::min<int>(expected.far_apart + (is_activation ? 1 : 0), UINT8_MAX);
  }
  return error;
}

// Goes through one run in order, and notes what its route expects of each pair.
void follow_run(size_t side, Propagation& flow, Checks& checks, std::vector<Both<Error>>& routes) {
  const Graph& graph = *checks.graphs[side];
  flow.begin(checks.graphs, checks.alignment);
  graph.for_each_tensor([&](const Node& /*node*/, Index tensor) {
    const Index index = checks.alignment.pair_of[side][tensor];
    if (index == kNone) return flow.settle(tensor, flow.expect(tensor));
    const Check& check = checks.all[index];
    // For equal bits the allowance is only reported, and one side's is enough.
    if (side == 1 && check.measured.identical && check.pair->rule == PairRule::operand) {
      return flow.settle(tensor, {});
    }
    const Error& expected = routes[index][side] = flow.expect(tensor);
    const bool explained =
        check.measured.identical || hold_against(limits_for(expected, check.measured.norm,
                                                            dtypes_of(checks.graphs, *check.pair)),
                                                 check.measured) == Outcome::explained;
    // x * 0.99999 looks like x, and only the other run's route can tell whether it should.
    const bool is_sure = explained && (check.measured.identical || !expected.is_one_basic_step());
    if (!is_sure && !may_fail(checks.graphs, *check.pair)) return flow.settle(tensor, expected);
    Error known = measured_error(expected, check.measured, explained, is_activation(graph, tensor));
    // The sums of a 16-bit tensor may lose a tiny difference, which another view of it then shows.
    if (const DType dtype = graph.tensors[tensor].dtype;
        is_summed_narrowly(dtype) && !check.measured.identical)
      known.absolute = std::max(known.absolute, sum_accuracy(dtype) * check.measured.norm);
    // The other run may reject a pair that only a kernel's rough estimate admits.
    known.through_kernel = expected.through_kernel && !check.pair->is_firm();
    flow.settle(tensor, check.is_replaced ? Error{} : known);
  });
  for (Index node = 0; node < graph.nodes.size(); ++node) {
    if (graph.nodes[node].op->kind != OpKind::collective) continue;
    checks.sent[side][node] = flow.error_sent(graph.nodes[node]);
  }
  flow.end();
}

// Other arguments need no margin of doubt: it is enough that they show.
bool arguments_show(const Checks& checks, const Check& check, bool on_same_inputs) {
  if (!checks.is_of_partners(*check.pair)) return false;
  const Both<Index> outputs{check.tensor(0), check.tensor(1)};
  if (writes_elsewhere(checks.graphs, outputs)) return true;
  if (check.measured.identical) return false;
  const ArgumentGap gap = argument_gap(checks.graphs, checks.node(check, 0), checks.node(check, 1));
  if (gap.differences.empty()) return false;
  if (check.outcome == Outcome::excessive) return true;
  // Other pieces are given other flags, such as a mask in place of `is_causal`.
  // And the pieces of a sum each have a weight of their own.
  if (checks.graphs[0]->is_joined() &&
      (!gap.has_fraction || checks.tensor(check, 0).basis() == Basis::sum))
    return false;
  const double explained = on_same_inputs && gap.has_fraction ? 0 : check.estimate;
  return gap.is_certain && check.measured.changed == 0 &&
         check.measured.absolute > tolerance::kArgumentShows * explained;
}

// An error that the models explain can still be too large for a match.
Outcome weigh_growth(const Checks& checks, const Check& check, const Both<Error>& routes) {
  if (!is_activation(*checks.graphs[0], check.tensor(0))) return Outcome::explained;
  const double error = check.measured.error();
  for (size_t side = 0; side < 2; ++side) {
    const Error& other = routes[1 - side];
    if (routes[side].cast && !other.cast && !other.through_kernel &&
        error > tolerance::kGrownCast) {
      return Outcome::grown_cast;
    }
  }
  if (error <= tolerance::kFarApart) return Outcome::explained;
  // Attention weights may shift between tokens whose values are alike.
  const auto may_cancel = [&](size_t side) {
    const Node& node = checks.node(check, side);
    return node.has(kLinear) || node.family() == Family::softmax || node.has(kReduces) ||
           node.has(kMultipliesMatrices) || node.op->kind == OpKind::fused;
  };
  const int before = std::max(routes[0].far_apart, routes[1].far_apart);
  const bool is_sudden =
      check.input_error <= tolerance::kFarApart && !may_cancel(0) && !may_cancel(1);
  return is_sudden || before + 1 >= tolerance::kManyFarApart ? Outcome::magnified
                                                             : Outcome::explained;
}

void decide(const Checks& checks, const Both<Error>& routes, bool has_exact_distances,
            Check& check) {
  const Distance& distance = check.measured;
  const Both<DType> dtypes = dtypes_of(checks.graphs, *check.pair);
  Error joint = joint_estimate(routes, distance.norm, dtypes);
  const bool on_same_inputs = joint.entering == 0 && joint.roundings <= 1;
  if (has_exact_distances && on_same_inputs && is_coarse(dtypes[0]) && !joint.through_kernel &&
      checks.is_of_partners(*check.pair)) {
    joint.absolute *= tolerance::kSameInputsShare;
    joint.relative *= tolerance::kSameInputsShare;
  }
  const Finite limits = limits_for(joint, distance.norm, dtypes);
  check.allowance = limits;
  check.input_error = joint.entering;
  check.estimate = joint.total(distance.norm);
  check.casts = {routes[0].cast, routes[1].cast};
  check.outcome = hold_against(limits, distance);
  const bool is_beyond_models =
      check.outcome == Outcome::excessive ||
      (check.outcome == Outcome::explained && distance.error() > parting_error(dtypes[0]));
  const auto is_guess = [&](size_t side) {
    const Joint* pieces = checks.tensor(check, side).joint;
    return pieces != nullptr && pieces->is_guess;
  };
  if (check.outcome == Outcome::excessive && (is_guess(0) || is_guess(1)))
    joint.no_limit = NoLimit::other_pieces;
  if (joint.no_limit && is_beyond_models && !distance.size_differs) {
    check.allowance = Unlimited{*joint.no_limit};
    check.outcome = Outcome::unjudged;
  } else if (arguments_show(checks, check, on_same_inputs)) {
    check.outcome = Outcome::other_arguments;
  } else if (check.outcome == Outcome::explained && !distance.identical && check.pair->is_firm()) {
    check.outcome = weigh_growth(checks, check, routes);
  }
}

}  // namespace

Checks Judge::check(const Graphs& graphs, Alignment alignment) {
  Checks checks{.graphs = graphs, .alignment = std::move(alignment)};
  checks.all.reserve(checks.alignment.pairs.size());
  for (const Pair& pair : checks.alignment.pairs) {
    const Measurement measured =
        distances_ == nullptr ? Measurement{pair.distance} : distances_->measure(graphs, pair);
    checks.all.push_back(
        {.pair = &pair, .measured = measured.distance, .is_replaced = measured.is_replaced});
  }
  std::vector<Both<Error>> routes(checks.all.size());
  for (size_t side = 0; side < 2; ++side) follow_run(side, flows_[side], checks, routes);
  checks.check_of = checks.alignment.pair_of;
  for (Index index = 0; index < checks.all.size(); ++index) {
    Check& check = checks.all[index];
    decide(checks, routes[index], distances_ != nullptr, check);
    if (!check.has_failed() || may_fail(graphs, *check.pair)) continue;
    for (size_t side = 0; side < 2; ++side) {
      Index& own = checks.check_of[side][check.tensor(side)];
      if (own == index) own = kNone;
    }
  }
  // A rerun's exact distances need no help, and its rows are those from before a replacement.
  if (distances_ == nullptr) rows_.check(checks);
  return checks;
}

}  // namespace numtrace
