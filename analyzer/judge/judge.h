#pragma once

#include "analyzer/judge/check.h"
#include "analyzer/judge/row_checks.h"
#include "analyzer/models/propagation.h"

namespace numtrace {

struct Measurement {
  Distance distance;
  bool is_replaced = false;  // B went on with A's tensor.
};

// Knows more of a pair than its fingerprints say, as a rerun that saved both tensors does.
class DistanceSource {
 public:
  virtual ~DistanceSource() = default;
  [[nodiscard]] virtual Measurement measure(const Graphs& graphs, const Pair& pair) const = 0;
};

// Holds each pair of a process's windows against what its inputs allow. Every pair starts afresh
// from its measured error, so that a fault fails only the check at which it arises.
class Judge {
 public:
  explicit Judge(const DistanceSource* distances = nullptr) : distances_(distances) {}

  // For one window after another.
  Checks check(const Graphs& graphs, Alignment alignment);

 private:
  const DistanceSource* distances_;
  Both<Propagation> flows_{Propagation(0), Propagation(1)};
  RowJudge rows_;
};

}  // namespace numtrace
