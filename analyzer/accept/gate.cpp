#include "analyzer/accept/gate.h"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace numtrace {

FailOn parse_fail_on(std::string_view text) {
  if (text == "difference") return FailOn::difference;
  if (text == "amplified") return FailOn::amplified;
  if (text == "diverged") return FailOn::diverged;
  throw std::invalid_argument("--fail-on: '" + std::string(text) +
                              "' is not one of difference, amplified, diverged");
}

int exit_status(const Result& result, FailOn fail_on) {
  if (result.verdict == Verdict::rounding && fail_on == FailOn::difference) {
    const bool all_accepted = !result.accepted.empty() && !result.first_harmless;
    return exit_status(all_accepted ? Verdict::rounding : Verdict::diverged);
  }
  if (result.verdict == Verdict::amplified && fail_on == FailOn::diverged) {
    return exit_status(std::ranges::any_of(result.doubts, is_about_recording)
                           ? Verdict::inconclusive
                           : Verdict::rounding);
  }
  return exit_status(result.verdict);
}

}  // namespace numtrace
