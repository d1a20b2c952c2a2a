#pragma once

#include <span>

#include "analyzer/judge/causes.h"
#include "analyzer/judge/region.h"

namespace numtrace {

struct JudgedWindow {
  Both<size_t> processes;
  const Graphs& graphs;
  const Alignment& alignment;
  const Standings& standings;
  size_t lead;
  std::span<const Error> errors;  // Of the leading run's tensors.
  std::span<const Cause> causes;  // The first may be from an earlier window.
};

// Looks over the analyzer's shoulder, one window at a time and on one thread.
class WindowObserver {
 public:
  virtual ~WindowObserver() = default;

  // May improve the pairs with what it knows beyond the traces.
  virtual void aligned(const Graphs& /*graphs*/, Alignment& /*alignment*/) {}
  virtual void judged(const JudgedWindow& /*window*/) {}
};

}  // namespace numtrace
