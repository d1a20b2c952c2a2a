#pragma once

// Which verdicts fail a job.

#include <cstdint>
#include <string_view>

#include "analyzer/result.h"

namespace numtrace {

// The mildest outcome that fails.
enum class FailOn : uint8_t { difference, amplified, diverged };

// Throws std::invalid_argument.
FailOn parse_fail_on(std::string_view text);

// 0 to pass, 1 to fail, and 2 where a pass would vouch for what was not compared.
int exit_status(const Result& result, FailOn fail_on);

}  // namespace numtrace
