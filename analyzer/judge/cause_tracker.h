#pragma once

#include <vector>

#include "analyzer/align/alignment.h"
#include "analyzer/judge/judge.h"

namespace numtrace {

// After a flipped choice, the runs have parted once a forward result is this far apart.
inline constexpr double kPartedError = 1e-2;

// One pair as the judge meets it, on the leading side.
struct Visit {
  const Node& node;
  const Tensor& tensor;
  const Pair& pair;
  bool leaves_the_trace;  // Nothing recorded reads it: it goes to the program, or nowhere.
};

// Follows each cause's error through one window, to see whether it dies out, persists or parts
// the runs.
class CauseTracker {
 public:
  explicit CauseTracker(JudgeMemory& memory);

  CauseId add(Cause cause);
  [[nodiscard]] const std::vector<Cause>& all() const { return causes_; }
  // The cause to hold answerable for error that came by unrecorded ways, or kNone.
  [[nodiscard]] CauseId earliest() const;
  // Whether there is a cause that has not been set aside, so far.
  [[nodiscard]] bool any_stands() const;
  // Updates `known`, which has a cause, and that cause. `expected` is what the inputs passed on.
  void follow(const Visit& visit, const Error& expected, bool is_origin, Error& known);
  // The error has died out in this tensor. Several causes may have met on the way, of which only
  // the earliest was followed.
  void end_all_behind(const Graph& graph, const std::vector<Error>& errors, Index tensor);
  // Files the causes that stand.
  void finish(Judgement& judgement);

 private:
  JudgeMemory& memory_;
  std::vector<Cause> causes_;
};

}  // namespace numtrace
