#include "analyzer/result.h"

namespace numtrace {

std::string_view name_of(Verdict verdict) {
  constexpr std::string_view kNames[] = {"identical", "rounding", "amplified", "diverged",
                                         "inconclusive"};
  return kNames[static_cast<size_t>(verdict)];
}

std::string_view name_of(FindingKind kind) {
  constexpr std::string_view kNames[] = {"introduced", "nonfinite", "argument",
                                         "input",      "random",    "amplified",
                                         "replica",    "cast",      "uncompared"};
  return kNames[static_cast<size_t>(kind)];
}

int exit_status(Verdict verdict) {
  constexpr int kStatuses[] = {0, 0, 1, 1, 2};
  return kStatuses[static_cast<size_t>(verdict)];
}

}  // namespace numtrace
