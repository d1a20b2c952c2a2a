#include "prover/referee.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/report/wording.h"
#include "prover/reproducer.h"

namespace numtrace {
namespace {

constexpr double kRefereeFloorUnits = 2;
constexpr double kClearlyNearer = 4;

// The allowance is for two runs that both round. Where both stay within their half of it and yet
// are known to differ beyond rounding, the one that is clearly further off is wrong.
double tolerance_for(const Finding& finding, const Both<Recipe>& recipes, const Proof& proof,
                     const Both<double>& errors) {
  const double floor = kRefereeFloorUnits * std::max(unit_roundoff(recipes[0].result.dtype),
                                                     unit_roundoff(recipes[1].result.dtype));
  const double tolerance = floor == 0 ? 0 : std::clamp(finding.allowed_error / 2, floor, 0.5);
  const auto [nearer, further] = std::minmax(errors[0], errors[1]);
  const bool one_stands_out = further > std::max(kClearlyNearer * nearer, floor);
  return proof.kernel == true && further <= tolerance && one_stands_out ? further / 2 : tolerance;
}

// The run that spells the region out in more operators says more plainly what is meant.
std::vector<size_t> reference_order(const Both<Recipe>& recipes) {
  std::vector<size_t> sides{0, 1};
  if (recipes[1].calls > recipes[0].calls) std::ranges::reverse(sides);
  std::erase_if(sides, [&](size_t side) { return !recipes[side].obstacle.empty(); });
  return sides;
}

std::string right_sentence(const Both<bool>& right, const Both<double>& errors, size_t reference) {
  const std::string who = right[0] == right[1] ? (right[0] ? "both" : "neither")
                                               : std::string(1, run_name(right[0] ? 0 : 1));
  const auto off = [&](size_t side) {
    return std::isfinite(errors[side]) ? "is off by " + format_error(errors[side])
                                       : "has NaN or inf in other places";
  };
  return fmt::format("{}: against {}'s operators in float64, A {} and B {}", who,
                     run_name(reference), off(0), off(1));
}

std::string generated_source(const RegionSide& side) {
  std::string source = "not recorded";
  for (const RegionSide::Member& member : side.members) {
    if (!member.generated_source.empty()) source = member.generated_source;
  }
  return source;
}

void write_reproducer(Reproducer& reproducer, const Reproducer::Task& task, const Finding& finding,
                      const Recipe& suspect, Proof& proof) {
  const Reproducer::Showing showing = reproducer.finish(task);
  proof.repro = reproducer.script();
  proof.repro_shows_fault = showing.shows;
  std::string outcome = "failed: " + showing.failure;
  if (showing.shows) {
    outcome = fmt::format("{} the fault in {}'s Python", *showing.shows ? "shows" : "does not show",
                          run_name(task.suspect));
  }
  proof.account.emplace_back("repro", fmt::format("{} {}", proof.repro, outcome));
  if (showing.shows == false && proof.kernel == true) {
    proof.account.emplace_back(
        "", suspect.generated ? "the fault exists only inside the larger compiled graph"
                              : "the fault depends on more of the program than these calls");
  }
  if (suspect.generated && showing.shows != true) {
    proof.account.emplace_back(
        "", "generated source: " + generated_source(finding.sides[task.suspect]));
  }
}

// Then neither kernel is inexact, and float64 cannot tell which meaning the user wants.
void check_other_definition(Reproducer& reproducer, size_t suspect, const Elements& result,
                            double tolerance, Proof& proof) {
  const auto own = reproducer.evaluate(suspect).result;
  if (!own || exact_error(result, *own) > tolerance) return;
  proof.account.emplace_back(
      "", fmt::format("{0} agrees with its own operators in float64: the runs mean different "
                      "things here, and {1}'s meaning was taken as the right one",
                      run_name(suspect), run_name(1 - suspect)));
}

void explain_obstacles(const Finding& finding, const Both<Recipe>& recipes, Proof& proof) {
  proof.account.emplace_back("right", fmt::format("not decided: A's region {}, and B's {}",
                                                  recipes[0].obstacle, recipes[1].obstacle));
  for (size_t side = 0; side < 2; ++side) {
    if (!recipes[side].generated) continue;
    proof.account.emplace_back("", fmt::format("{}'s generated source: {}", run_name(side),
                                               generated_source(finding.sides[side])));
  }
}

}  // namespace

void referee(Workshop& workshop, const Finding& finding, const Both<Recipe>& recipes,
             Both<const Rerun*> reruns, const std::filesystem::path& folder, Proof& proof) {
  const std::vector<size_t> sides = reference_order(recipes);
  if (sides.empty()) return explain_obstacles(finding, recipes, proof);
  Reproducer reproducer(workshop, folder, recipes, reruns);
  size_t reference = sides[0];
  Reproducer::Evaluation truth = reproducer.evaluate(reference);
  if (!truth.result && sides.size() > 1) truth = reproducer.evaluate(reference = sides[1]);
  if (!truth.result) {
    proof.account.emplace_back("right", "not decided: float64 failed with " + truth.failure);
    return reproducer.discard();
  }

  const Both<Elements> results{reruns[0]->elements(recipes[0].result),
                               reruns[1]->elements(recipes[1].result)};
  const Both<double> errors{exact_error(results[0], *truth.result),
                            exact_error(results[1], *truth.result)};
  const double tolerance = tolerance_for(finding, recipes, proof, errors);
  const Both<bool> right{errors[0] <= tolerance, errors[1] <= tolerance};
  proof.right = right;
  proof.float64_error = errors;
  proof.account.emplace_back("right", right_sentence(right, errors, reference));

  const size_t suspect = right[1] && !right[0] ? 0 : 1;
  if (right[0] != right[1] && suspect != reference && recipes[suspect].obstacle.empty()) {
    check_other_definition(reproducer, suspect, results[suspect], tolerance, proof);
  }
  write_reproducer(reproducer, {headline(finding), suspect, reference, tolerance}, finding,
                   recipes[suspect], proof);
}

}  // namespace numtrace
