#pragma once

#include <string>
#include <vector>

#include "analyzer/result.h"

namespace numtrace {

// What to run next. The commands are quoted for a shell.
struct Advice {
  std::string purpose;
  std::vector<std::string> commands;
};

Advice next_step(const Result& result);

// The selector of the operators that put out a finding's error, in its step.
std::string suspect_selector(const Finding& finding, size_t side);

}  // namespace numtrace
