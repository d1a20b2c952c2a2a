#pragma once

// Filling in the result of one unit.

#include <functional>
#include <span>

#include "analyzer/accept/rules.h"
#include "analyzer/attribute/attribution.h"
#include "analyzer/conclude/unit_result.h"

namespace numtrace {

struct RowSinks {
  CauseLog::ExactFiguresOf exact_figures;
  std::function<void(const PairRow&)> on_pair;  // May be empty.
};

void tally_window(const Checks& checks, std::span<const Standing> standings, const RowSinks& sinks,
                  UnitResult& result);

// After the last window. `words` are run A's.
void tally_causes(const Attribution& attribution, const Vocabulary& words,
                  std::span<const AcceptRule> rules, UnitResult& result);

}  // namespace numtrace
