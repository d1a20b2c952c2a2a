#include "analyzer/judge/cause_tracker.h"

#include <algorithm>

namespace numtrace {
namespace {

// An error still there after this many compared outputs was no mere difference in route.
constexpr uint8_t kLongestDetour = 6;
constexpr double kAmbientMargin = 5;
constexpr double kCollapse = 1000;
constexpr size_t kMostTensorsBehind = 64;

// What the failed pair itself was allowed, as far as that is a tiny part of its error.
double negligible_error(const Cause& cause) {
  const Finding& found = cause.finding;
  if (cause.is_flip() || !std::isfinite(found.output_error)) return 0;
  return std::min(found.allowed_error, found.output_error / kCollapse);
}

bool has_died_out(const Cause& cause, const Visit& visit, const Error& expected) {
  const Distance& distance = visit.pair.distance;
  if (distance.identical || distance.changed > 0) return distance.identical;
  const double ambient = std::max(cause.ambient, unit_roundoff(visit.tensor.dtype));
  // Dilution is not enough: the error must be far below what was passed on. Models overestimate
  // by a few times, so an output must fall further than a view.
  const double fall = visit.tensor.is_output ? 10 : 3;
  return distance.error() <= std::max(kAmbientMargin * ambient, negligible_error(cause)) &&
         (cause.is_flip() || distance.absolute * fall <= expected.total(distance.norm));
}

bool parts_the_runs(const Cause& cause, const Visit& visit) {
  if (visit.pair.distance.changed > 0) {
    // Another token, say, that is fed back to the model.
    const bool is_looked_up = !visit.tensor.is_output && visit.node.family == Family::move &&
                              visit.node.op->step > cause.finding.place.step;
    return visit.leaves_the_trace || is_looked_up;
  }
  const bool is_result = visit.node.op->phase == Phase::forward && visit.tensor.is_output &&
                         !visit.tensor.is_side_output;
  return is_result &&
         visit.pair.distance.error() > std::max(kPartedError, 2 * kAmbientMargin * cause.ambient);
}

}  // namespace

CauseTracker::CauseTracker(JudgeMemory& memory) : memory_(memory) {
  if (memory.cause) causes_.push_back(*memory.cause);
}

CauseId CauseTracker::add(Cause cause) {
  causes_.push_back(std::move(cause));
  return static_cast<CauseId>(causes_.size() - 1);
}

CauseId CauseTracker::earliest() const {
  const auto found = std::ranges::find(causes_, false, &Cause::unused);
  return found == causes_.end() ? kNone : static_cast<CauseId>(found - causes_.begin());
}

bool CauseTracker::any_stands() const {
  return std::ranges::any_of(causes_,
                             [](const Cause& cause) { return cause.is_flip() || cause.stands(); });
}

void CauseTracker::follow(const Visit& visit, const Error& expected, bool is_origin, Error& known) {
  Cause& cause = causes_[known.cause];
  if (!is_origin && has_died_out(cause, visit, expected)) {
    known.cause = kNone;
    return;
  }
  cause.unused &= visit.node.op->phase == Phase::setup;
  if (visit.tensor.is_output && known.hops <= kLongestDetour) ++known.hops;
  if (visit.leaves_the_trace || known.hops > kLongestDetour) cause.provisional = false;
  cause.parted |= parts_the_runs(cause, visit);
}

void CauseTracker::end_all_behind(const Graph& graph, const std::vector<Error>& errors,
                                  Index tensor) {
  // A part of a result that had already passed the error on says nothing of the rest.
  const auto is_clean_part = [&](Index writer) {
    return graph.tensors[tensor].count < graph.tensors[writer].count && errors[writer].hops > 1;
  };
  if (std::ranges::any_of(graph.writers(tensor), is_clean_part)) return;
  std::vector<Index> behind{tensor};
  for (size_t next = 0; next < std::min(behind.size(), kMostTensorsBehind); ++next) {
    const Index at = behind[next];
    for (const Index source : graph.tensors[at].is_output ? graph.sources(at) : graph.writers(at)) {
      if (errors[source].cause == kNone || std::ranges::count(behind, source) > 0) continue;
      causes_[errors[source].cause].reconverged = true;
      behind.push_back(source);
    }
  }
}

void CauseTracker::finish(Judgement& judgement) {
  const bool was_filed = memory_.cause && memory_.cause->stands();
  for (size_t index = was_filed ? 1 : 0; index < causes_.size(); ++index) {
    const Cause& cause = causes_[index];
    if (cause.is_flip() && !judgement.harmless_flip) judgement.harmless_flip = cause.finding.place;
    if (!cause.is_flip() && !cause.unused && !cause.stands() && !judgement.set_aside)
      judgement.set_aside = cause.finding.place;
    if (cause.unused && !judgement.unused_draw) judgement.unused_draw = cause.finding.place;
    const bool replaces = !memory_.cause || (!memory_.cause->stands() && cause.stands());
    if (replaces && (cause.stands() || cause.is_flip())) memory_.cause = cause;
    if (!cause.stands()) continue;
    if (cause.transfer) {
      judgement.received.push_back(cause);
    } else {
      fold_finding(judgement.findings, cause.finding);
    }
  }
}

}  // namespace numtrace
