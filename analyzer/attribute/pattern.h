#pragma once

#include <optional>

#include "analyzer/judge/check.h"

namespace numtrace {

// Nothing where the trace has too little to tell.
std::optional<ErrorPattern> pattern_of(const Checks& checks, const Check& check);

// For a tensor that was joined by tokens: the step of run A in which the first wrong one was made.
std::optional<uint32_t> step_of_first_wrong_token(const Checks& checks, const Check& check);

}  // namespace numtrace
