#include "cli/training_curve.h"

#include <cmath>
#include <utility>

namespace numtrace {
namespace {

// An evaluation may compute any number of them without a backward pass.
constexpr size_t kMostScalars = 1U << 16U;

// A fingerprint's sums leave out NaN and inf.
double with_nonfinite(const Fingerprint& fingerprint, double sum, double negative_inf) {
  if (fingerprint.nan_count != 0) return NAN;
  if (fingerprint.pos_inf_count != 0) return HUGE_VAL;
  return fingerprint.neg_inf_count != 0 ? negative_inf : sum;
}

// The seed of a backward pass is made before autograd has told which operator it belongs to.
bool is_seed(const ListedOperator& listed) { return listed.name() == "aten::ones_like"; }

}  // namespace

void TrainingCurve::add(const ListedOperator& listed) {
  if (!steps_.empty() && steps_.back().step != listed.op.step && !gradients_.empty())
    gradients_.clear();
  if (listed.op.phase == Phase::backward) return add_backward(listed);
  if (!gradients_.empty()) read_gradients(listed);
  if (listed.op.phase != Phase::optimizer) add_forward(listed);
}

void TrainingCurve::add_forward(const ListedOperator& listed) {
  if (scalars_.size() == kMostScalars) {
    scalars_.clear();
    scalar_ops_.clear();
  }
  ValueId id = listed.op.first_value + listed.op.input_count;
  for (const Value& output : listed.outputs()) {
    const Fingerprint* found = listed.fingerprint(output);
    const bool is_float = is_floating(listed.process.layouts[output.layout].dtype);
    if (found != nullptr && found->count == 1 && is_float) {
      // Of several, the first: nll_loss also puts out the number of targets.
      scalars_.try_emplace(listed.id(), Scalar{with_nonfinite(*found, found->sum, -HUGE_VAL)});
      scalar_ops_[id] = listed.id();
    }
    ++id;
  }
  const bool adds =
      listed.name() == "aten::add" || listed.name() == "aten::add_" || listed.name() == "aten::sub";
  if (!adds || !scalars_.contains(listed.id())) return;
  // A running total for the log has a term from before the last backward pass.
  std::vector<OpId> terms;
  for (const Value& input : listed.inputs()) {
    if (input.writer_count == 0) return;
    const auto term = scalar_ops_.find(listed.window.writers[input.first_writer]);
    if (term == scalar_ops_.end()) return;
    terms.push_back(term->second);
  }
  for (const OpId term : terms) scalars_[term].sum = listed.id();
}

void TrainingCurve::add_backward(const ListedOperator& listed) {
  if (steps_.empty() || steps_.back().step != listed.op.step)
    steps_.emplace_back().step = listed.op.step;
  for (const Value& output : listed.outputs()) {
    if (output.storage != 0) gradients_[output.storage].clear();
  }
  if (scalars_.empty() || is_seed(listed)) return;
  // Compiled code names no forward operator. The backward of a sum runs no operator at all.
  auto loss =
      listed.op.forward == kNone ? std::prev(scalars_.end()) : scalars_.find(listed.op.forward);
  while (loss != scalars_.end() && loss->second.sum != kNone)
    loss = scalars_.find(loss->second.sum);
  std::optional<double>& total = steps_.back().loss;
  if (loss != scalars_.end()) total = total.value_or(0) + loss->second.number;
  scalars_.clear();
  scalar_ops_.clear();
}

void TrainingCurve::read_gradients(const ListedOperator& listed) {
  Step& step = steps_.back();
  const bool is_optimizer = listed.op.phase == Phase::optimizer;
  for (const Value& input : listed.inputs()) {
    const auto views = gradients_.find(input.storage);
    const Fingerprint* found = listed.fingerprint(input);
    // A sparse gradient has no storage.
    const bool may_be_gradient = views != gradients_.end() || input.storage == 0;
    step.has_unread_gradient |= is_optimizer && may_be_gradient && found == nullptr;
    if (views == gradients_.end() || found == nullptr) continue;
    const Gradient first_read{with_nonfinite(*found, found->sum_squares, HUGE_VAL)};
    Gradient& gradient = views->second.try_emplace(input.offset, first_read).first->second;
    if (is_optimizer && !std::exchange(gradient.is_counted, true))
      step.gradient_squares = step.gradient_squares.value_or(0) + gradient.squares;
  }
}

}  // namespace numtrace
