#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/judge/allowance.h"
#include "analyzer/result.h"

namespace numtrace {

// One collective call, the same on every rank of its group.
using TransferId = std::pair<std::string, uint32_t>;

// A place where error arose that its inputs do not explain, and what became of that error.
struct Cause {
  Finding finding;
  double ambient = 0;  // The relative error that was there anyway.
  // The two runs may only be taking different routes to the same result.
  bool provisional = false;
  bool reconverged = false;
  // Numbers drawn in setup that no later work has met, like initial weights under a checkpoint.
  bool unused = false;
  bool parted = false;  // Of a flipped choice: the runs went different ways after it.
  // Where it came through a collective, another rank may be to blame.
  std::optional<TransferId> transfer;
  double absolute_error = 0;

  [[nodiscard]] bool is_flip() const { return finding.kind == FindingKind::amplified; }
  [[nodiscard]] bool stands() const {
    return is_flip() ? parted : !unused && !(provisional && reconverged);
  }
};

// Adds a finding, or folds it into an earlier one that it repeats.
void fold_finding(std::vector<Finding>& findings, Finding finding);

}  // namespace numtrace
