#include "prover/prove.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/compare.h"
#include "analyzer/conclude/repeats.h"
#include "analyzer/report/doubt_wording.h"
#include "analyzer/report/wording.h"
#include "prover/referee.h"
#include "prover/repetition.h"
#include "prover/suspect.h"

namespace numtrace {
namespace {

constexpr size_t kMostCauses = 5;
// Times that one fault may turn up at further places once the known ones are replaced.
constexpr int kMostWidenings = 3;

Wishes sources_of(std::span<const Transfer> transfers, Wishes wishes = {}) {
  for (const Transfer& transfer : transfers) wishes.add_once(transfer.from);
  return wishes;
}

Wishes tensors_of(const Recipe& recipe) {
  Wishes wishes;
  wishes.add(recipe.result);
  for (const Endpoint& tensor : recipe.data) wishes.add(tensor);
  return wishes;
}

// Another output of a generated kernel can carry the same fault further.
bool shares_kernel(const Finding& known, const Finding& later) {
  return std::ranges::any_of(later.sides[1].members, [&](const RegionSide::Member& member) {
    return member.kind == OpKind::fused &&
           std::ranges::count(known.sides[1].members, member.address,
                              &RegionSide::Member::address) > 0;
  });
}

// Follows the causes one after another, each with those before it replaced.
class Investigation {
 public:
  Investigation(Workshop& workshop, Result& result)
      : workshop_(workshop), result_(result), latest_(workshop.traces), detours_(result.detours) {}

  bool run(size_t first) {
    Finding finding = result_.findings[first];
    for (size_t index = first;; index = index_of(finding)) {
      Proof& proof = result_.findings[index].proof.emplace();
      if (!examine(finding, index, proof)) return false;
      const Result rest = replace_everywhere(finding);
      chain_.push_back(index);
      if (rest.findings.empty() || chain_.size() == kMostCauses ||
          std::ranges::count(chain_, index_of(rest.findings[0])) > 0) {
        conclude(rest);
        return true;
      }
      finding = rest.findings[0];
    }
  }

 private:
  size_t index_of(const Finding& finding) {
    std::vector<Finding>& known = result_.findings;
    const auto is_it = [&](const Finding& other) { return is_same_fault(other, finding); };
    const auto index = static_cast<size_t>(std::ranges::find_if(known, is_it) - known.begin());
    if (index == known.size()) known.push_back(finding);
    return index;
  }

  // All but the question of cause.
  bool examine(const Finding& finding, size_t index, Proof& proof) {
    suspect_ = survey_suspect(*latest_[0], *latest_[1], finding, detours_);
    Wishes wishes = sources_of(suspect_.inputs, tensors_of(suspect_.recipes[0]));
    wishes = sources_of(fixes_, sources_of(suspect_.outputs, std::move(wishes)));
    const auto a = workshop_.rerun_a("to save the suspect's tensors", std::move(wishes));
    const Repetition of_a = check_repetition(*latest_[0], a->trace(), 'A');
    if (!of_a.variation.empty()) proof.account.emplace_back("reruns", of_a.variation);
    if (!of_a.is_close) return false;

    auto b = workshop_.rerun_b("to save the suspect's tensors", tensors_of(suspect_.recipes[1]),
                               fixes_, *a);
    const Repetition of_b = check_repetition(*latest_[1], b->trace(), 'B');
    if (!of_b.variation.empty()) proof.account.emplace_back("reruns", of_b.variation);
    if (!of_b.is_close) return false;
    const bool exact = proof.account.empty();
    if (exact) proof.account.emplace_back("reruns", "both match their traces bit for bit");
    keep(0, a);

    if (finding.kind == FindingKind::input) {
      proof.kernel = false;
      proof.account.emplace_back("kernel", "no: the data differ where they enter");
      cause_lines_[index] = std::ssize(proof.account);
      return true;
    }
    isolate_kernel(finding, exact, b, proof);
    cause_lines_[index] = std::ssize(proof.account);
    referee(workshop_, finding, suspect_.recipes, {a.get(), b.get()},
            workshop_.folder / fmt::format("finding-{}", index + 1), proof);
    return true;
  }

  // Leaves in `b` a run whose region had A's inputs.
  void isolate_kernel(const Finding& finding, bool reruns_exact, std::shared_ptr<Rerun>& b,
                      Proof& proof) {
    std::vector<Transfer> transfers = suspect_.inputs;
    std::erase_if(transfers, [&](const Transfer& transfer) {
      return reruns_exact && transfer.from.hash == transfer.to.hash;
    });
    size_t missing = suspect_.unmatched_inputs;
    if (!transfers.empty()) {
      const size_t count = transfers.size();
      transfers.insert(transfers.end(), fixes_.begin(), fixes_.end());
      b = workshop_.rerun_b("with A's inputs", tensors_of(suspect_.recipes[1]), transfers,
                            *reruns_[0]);
      missing += b->count_refused(std::span(transfers).first(count));
    }
    const double error = exact_error(reruns_[0]->elements(suspect_.recipes[0].result),
                                     b->elements(suspect_.recipes[1].result));
    const bool stays = error > std::min(finding.allowed_error, finding.output_error / 2);
    proof.own_error = error;
    proof.kernel = stays;
    const char* answer = finding.kind == FindingKind::argument ? "yes, with its arguments" : "yes";
    proof.account.emplace_back("kernel", fmt::format("{}: on A's inputs, B's error is {}",
                                                     stays ? answer : "no", format_error(error)));
    if (missing > 0) {
      proof.account.emplace_back("", fmt::format("inputs that had to stay B's own: {}", missing));
    }
  }

  // Returns what is left of the difference.
  Result replace_everywhere(const Finding& finding) {
    add_fixes(suspect_.outputs);
    for (int widenings = 0;; ++widenings) {
      keep(1, workshop_.rerun_b("with A's outputs", {}, fixes_, *reruns_[0]));
      Result rest = compare(*latest_[0], *latest_[1]);
      detours_ = rest.detours;
      const auto again = std::ranges::find_if(rest.findings, [&](const Finding& later) {
        return is_same_fault(finding, later) || shares_kernel(finding, later);
      });
      if (again == rest.findings.end() || widenings == kMostWidenings ||
          !add_fixes(survey_suspect(*latest_[0], *latest_[1], *again, detours_).outputs)) {
        return rest;
      }
      keep(0, workshop_.rerun_a("to save further occurrences", sources_of(fixes_)));
    }
  }

  bool add_fixes(std::span<const Transfer> transfers) {
    const size_t before = fixes_.size();
    for (const Transfer& transfer : transfers) {
      if (fixed_.insert(transfer.to.address).second) fixes_.push_back(transfer);
    }
    return fixes_.size() > before;
  }

  void keep(size_t side, std::shared_ptr<Rerun> rerun) {
    reruns_[side] = std::move(rerun);
    latest_[side] = &reruns_[side]->trace();
  }

  // Why the runs are not back to rounding; empty if they are.
  [[nodiscard]] std::string remainder(const Result& rest) const {
    if (!rest.findings.empty()) {
      const size_t refused = reruns_[1]->count_refused(fixes_);
      return headline(rest.findings[0]) +
             (refused == 0 ? ""
                           : fmt::format(" (tensors that could not be replaced: {})", refused));
    }
    // A doubt about the recordings themselves, such as a failed assertion at the end, stays.
    const auto is_new = [&](const Doubt& doubt) {
      return !is_about_recording(doubt) ||
             std::ranges::count(result_.doubts, doubt.index(), &Doubt::index) == 0;
    };
    const auto doubt = std::ranges::find_if(rest.doubts, is_new);
    return doubt == rest.doubts.end() ? "" : sentence(*doubt);
  }

  void conclude(const Result& rest) {
    const std::string left = remainder(rest);
    std::vector<size_t> numbers;
    for (const size_t index : chain_) numbers.push_back(index + 1);
    const std::string replaced =
        fmt::format("with A's values in place of {} ({} tensor{})",
                    chain_.size() == 1 ? fmt::format("finding {}", numbers[0])
                                       : fmt::format("findings {}", fmt::join(numbers, ", ")),
                    fixes_.size(), fixes_.size() == 1 ? "" : "s");
    const char* level = rest.verdict == Verdict::identical ? "are identical" : "agree to rounding";
    for (size_t index = 0; index < result_.findings.size(); ++index) {
      std::optional<Proof>& proof = result_.findings[index].proof;
      const bool in_chain = proof.has_value();
      if (!in_chain && !left.empty()) continue;
      if (!in_chain) proof.emplace();
      proof->cause = in_chain && left.empty();
      proof->alone = *proof->cause && chain_.size() == 1;
      const char* yes = *proof->alone ? "yes" : "one of several";
      const std::string answer =
          left.empty() ? fmt::format("{}: {}, the runs {}", in_chain ? yes : "no", replaced, level)
                       : fmt::format("not shown: {}, {}", replaced, left);
      const ptrdiff_t line = in_chain ? cause_lines_.at(index) : 0;
      proof->account.emplace(proof->account.begin() + line, "cause", answer);
    }
  }

  Workshop& workshop_;
  Result& result_;
  Both<TraceSource*> latest_;            // The traces in which the current finding shows,
  Both<std::shared_ptr<Rerun>> reruns_;  // and their owners, once they are reruns.
  std::vector<uint64_t> detours_;
  Suspect suspect_;
  std::vector<Transfer> fixes_;
  std::set<ValueAddress> fixed_;
  std::vector<size_t> chain_;
  std::map<size_t, ptrdiff_t> cause_lines_;  // Where in each account the question of cause belongs.
};

}  // namespace

bool prove(Workshop& workshop, Result& result, size_t first_finding) {
  result.from_reruns = true;
  return Investigation(workshop, result).run(first_finding);
}

}  // namespace numtrace
