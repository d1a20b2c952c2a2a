#pragma once

// Differences that a project knows of and accepts, from a checked-in TOML file.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/result.h"
#include "trace/selector.h"

namespace numtrace {

struct AcceptRule {
  Acceptance acceptance;
  Selector selector;
  std::vector<FindingKind> kinds;   // If empty, any but `nonfinite`.
  std::optional<double> tolerance;  // The largest output error that it accepts.
};

// Both throw std::runtime_error, with one line that begins "path:line: " where there is a line.
std::vector<AcceptRule> read_rules(const std::string& path);
std::vector<AcceptRule> parse_rules(std::string_view text, const std::string& path);

// By the first rule that covers it. This is asked of each occurrence, before any is folded into
// another, so that a rule for one module or step hides nothing in the next.
std::optional<Acceptance> acceptance_of(const Finding& occurrence,
                                        std::span<const AcceptRule> rules);

std::vector<remark::UnusedRule> unused_rules(std::span<const AcceptRule> rules,
                                             const Result& result);

}  // namespace numtrace
