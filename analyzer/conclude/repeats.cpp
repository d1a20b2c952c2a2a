#include "analyzer/conclude/repeats.h"

#include <algorithm>

#include "analyzer/attribute/describe.h"
#include "analyzer/operators.h"

namespace numtrace {
namespace {

constexpr size_t kMostOtherModules = 64;

bool is_everyday_op(const std::string& op) { return operator_traits(op).has(kEveryday); }

bool share_an_op(const Finding& a, const Finding& b) {
  return std::ranges::find_first_of(a.ops, b.ops) != a.ops.end();
}

bool same_generated_kernel(const Finding& a, const Finding& b) {
  const auto kernel = [](const Finding& finding, size_t side) {
    const auto& members = finding.sides[side].members;
    return !members.empty() && members.back().kind == OpKind::fused ? members.back().name : "";
  };
  const auto same = [&](size_t side) {
    return !kernel(a, side).empty() && kernel(a, side) == kernel(b, side);
  };
  return a.place.module == b.place.module && (same(0) || same(1));
}

// A wrong tensor that was not itself compared shows in each of its consumers.
bool regions_overlap(const Finding& a, const Finding& b) {
  const auto overlap = [&](size_t side) {
    return a.sides[side].process == b.sides[side].process &&
           std::ranges::any_of(a.sides[side].members, [&](const RegionSide::Member& member) {
             return member.kind == OpKind::eager &&
                    std::ranges::count(b.sides[side].members, member.id, &RegionSide::Member::id) >
                        0;
           });
  };
  return overlap(0) || overlap(1);
}

void merge_steps(std::vector<StepError>& into, const std::vector<StepError>& more) {
  for (const StepError& entry : more) {
    const auto at = std::ranges::lower_bound(into, entry.step, {}, &StepError::step);
    if (at != into.end() && at->step == entry.step) {
      at->error = std::max(at->error, entry.error);
    } else {
      into.insert(at, entry);
    }
  }
}

}  // namespace

bool is_same_fault(const Finding& known, const Finding& later) {
  if (known.accepted != later.accepted) return false;
  if (regions_overlap(known, later) && known.kind != FindingKind::amplified) return true;
  if (known.kind == FindingKind::input || known.kind == FindingKind::random ||
      known.kind >= FindingKind::amplified) {
    return later.kind == known.kind;
  }
  const bool same_line = known.place.source == later.place.source;
  if (known.place.phase != later.place.phase) {
    // A wrong forward operator usually has a backward to match.
    const bool its_backward = same_line && known.place.module == later.place.module;
    return its_backward && later.place.phase == Phase::backward;
  }
  if (share_an_op(known, later) && (same_line || same_generated_kernel(known, later))) return true;
  return known.ops == later.ops && !std::ranges::all_of(known.ops, is_everyday_op);
}

void fold_finding(std::vector<Finding>& findings, Finding finding) {
  const auto known = std::ranges::find_if(
      findings, [&](const Finding& other) { return is_same_fault(other, finding); });
  if (known == findings.end()) {
    findings.push_back(std::move(finding));
    return;
  }
  known->occurrences += finding.occurrences;
  for (const uint32_t rank : finding.ranks) {
    if (std::ranges::find(known->ranks, rank) == known->ranks.end()) known->ranks.push_back(rank);
  }
  finding.other_modules.push_back(finding.place.module);
  for (const std::string& module : finding.other_modules) {
    if (module != known->place.module && known->other_modules.size() < kMostOtherModules) {
      append_new(known->other_modules, module);
    }
  }
  for (size_t side = 0; side < 2; ++side) {
    std::vector<uint64_t>& sites = known->sides[side].sites;
    for (const uint64_t site : finding.sides[side].sites) {
      const auto at = std::ranges::lower_bound(sites, site);
      if (at == sites.end() || *at != site) sites.insert(at, site);
    }
  }
  merge_steps(known->by_step, finding.by_step);
}

}  // namespace numtrace
