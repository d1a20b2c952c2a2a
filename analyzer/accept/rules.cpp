#include "analyzer/accept/rules.h"

#include <algorithm>

namespace numtrace {
namespace {

bool allows_kind(const AcceptRule& rule, FindingKind kind) {
  // A NaN where there was a known small difference is a new fault.
  if (rule.kinds.empty()) return kind != FindingKind::nonfinite;
  return std::ranges::find(rule.kinds, kind) != rule.kinds.end();
}

// The two runs may spell a region differently, so one operator is enough. But the fault may be in
// any of its modules, so the selector must take in them all.
bool selects_region(const Selector& selector, const Finding& finding) {
  std::vector<std::string_view> ops(finding.ops.begin(), finding.ops.end());
  for (const RegionSide& side : finding.sides) {
    for (const auto& member : side.members) ops.emplace_back(member.name);
  }
  const std::vector<std::string_view> kernels(finding.kernels.begin(), finding.kernels.end());
  const auto selects_module = [&](std::string_view module) {
    return std::ranges::any_of(ops, [&](std::string_view op) {
      return selector.matches({.op = op,
                               .kernels = kernels,
                               .module = module,
                               .range = finding.place.range,
                               .phase = finding.place.phase,
                               .step = finding.place.step,
                               .rank = finding.place.rank});
    });
  };
  return selects_module(finding.place.module) &&
         std::ranges::all_of(finding.modules, selects_module);
}

}  // namespace

std::optional<Acceptance> acceptance_of(const Finding& occurrence,
                                        std::span<const AcceptRule> rules) {
  for (const AcceptRule& rule : rules) {
    const bool tolerated = !rule.tolerance || occurrence.output_error <= *rule.tolerance;
    if (tolerated && allows_kind(rule, occurrence.kind) &&
        selects_region(rule.selector, occurrence)) {
      return rule.acceptance;
    }
  }
  return std::nullopt;
}

std::vector<remark::UnusedRule> unused_rules(std::span<const AcceptRule> rules,
                                             const Result& result) {
  std::vector<remark::UnusedRule> unused;
  for (const AcceptRule& rule : rules) {
    const auto is_its = [&](const Finding& finding) { return finding.accepted == rule.acceptance; };
    if (std::ranges::none_of(result.accepted, is_its)) {
      unused.push_back({rule.acceptance.rule});
    }
  }
  return unused;
}

}  // namespace numtrace
