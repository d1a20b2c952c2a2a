#pragma once

#include <optional>

#include "analyzer/attribute/cause.h"
#include "analyzer/attribute/region.h"
#include "analyzer/attribute/spread.h"

namespace numtrace {

// What a failed check would be, if nothing before it is to blame.
struct Diagnosis {
  Region region;
  FindingKind kind = FindingKind::introduced;
  Condition condition = Condition::reach_result;
  std::optional<NoLimit> no_limit;
  std::optional<TransferId> transfer;
  // The same operator, called alike on compared inputs: there is no other route to its result.
  bool is_one_kernel = false;
};

Diagnosis diagnose(const Checks& checks, const Check& check, Region region, const Setting& setting);

// What accounts for a failed check, from the weakest claim to the strongest.
enum class Excuse : uint8_t {
  none,
  secondary,    // An earlier cause may.
  consequence,  // An earlier cause does.
  harmless,     // Rounding does, by a way that the data flow does not show.
};

// By the causes that reach the check.
Excuse excuse_by_inputs(const Check& check, const Taint& inputs);

// By what the program read, and by steps that were not recorded. Where these could account for a
// large error, which is then no proof of a match, the diagnosis becomes `uncompared`.
Excuse excuse_by_program(const Checks& checks, const Check& check, const ProgramReads& reads,
                         bool follows_unrecorded, Diagnosis& diagnosis);

}  // namespace numtrace
