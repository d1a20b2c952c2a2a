#pragma once

#include "analyzer/judge/check.h"
#include "analyzer/models/row_propagation.h"

namespace numtrace {

// A second look at the pairs whose whole error is explained: at the typical row, the worst row, the
// worst channel and the ratio of norms.
class RowJudge {
 public:
  // For one window after another. Measures the rows of each check, and may fail it.
  void check(Checks& checks);

 private:
  Both<RowPropagation> flows_;
};

}  // namespace numtrace
