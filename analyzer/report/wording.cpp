#include "analyzer/report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/operators.h"
#include "analyzer/report/doubt_wording.h"
#include "analyzer/report/pattern_wording.h"
#include "trace/selector.h"
#include "util/quoting.h"

namespace numtrace {
namespace {

constexpr size_t kMostNamed = 8;
constexpr size_t kMostDifferences = 5;

template <class T>
std::string some_of(const std::vector<T>& items, size_t most = kMostNamed) {
  const size_t shown = std::min(items.size(), most);
  const std::string list =
      fmt::format("{}", fmt::join(items.begin(), items.begin() + ptrdiff_t(shown), ", "));
  return shown == items.size() ? list : fmt::format("{} and {} more", list, items.size() - shown);
}

void add_lines(Facts& facts, const std::string& label, const std::vector<std::string>& lines) {
  for (const std::string& line : lines)
    facts.emplace_back(&line == lines.data() ? label : "", line);
}

std::vector<std::string> difference_lines(const std::vector<Difference>& differences) {
  std::vector<std::string> lines;
  const auto shown = [](const std::string& text) { return text.empty() ? "not set" : text; };
  for (const Difference& difference : differences) {
    if (lines.size() == kMostDifferences && differences.size() > kMostDifferences + 1) {
      lines.push_back(
          fmt::format("and {} more, listed by --json", differences.size() - lines.size()));
      break;
    }
    lines.push_back(fmt::format("{}: {} in A, {} in B", difference.what, shown(difference.a),
                                shown(difference.b)));
  }
  return lines;
}

std::vector<std::string> names_in(const RegionSide& side) {
  std::vector<std::string> names;
  for (const auto& member : side.members) {
    if (std::ranges::find(names, member.name) == names.end()) names.push_back(member.name);
  }
  return names;
}

// A generated kernel, or the one operator that the other run spells out in several.
std::string culprit_name(const Finding& finding) {
  for (const size_t side : {1, 0}) {
    const auto& members = finding.sides[side].members;
    const auto kernel = std::ranges::find(members.rbegin(), members.rend(), OpKind::fused,
                                          &RegionSide::Member::kind);
    if (kernel != members.rend()) return kernel->name;
  }
  const auto computing = [&](size_t side) {
    std::vector<std::string> names = names_in(finding.sides[side]);
    std::erase_if(names, [](const std::string& name) {
      return operator_traits(name).family == Family::move;
    });
    return names;
  };
  for (const size_t side : {1, 0}) {
    if (computing(side).size() == 1) return computing(side)[0];
  }
  return finding.place.op;
}

void add_operators(Facts& facts, const Finding& finding) {
  const std::vector<std::string> a = names_in(finding.sides[0]);
  const std::vector<std::string> b = names_in(finding.sides[1]);
  if (a == b) {
    facts.emplace_back("operator", some_of(a));
    if (!std::ranges::is_permutation(a, finding.ops))
      facts.emplace_back("stands for", some_of(finding.ops));
  } else {
    facts.emplace_back("A runs", a.empty() ? "nothing here" : some_of(a));
    facts.emplace_back("B runs", b.empty() ? "nothing here" : some_of(b));
  }
  std::vector<std::string> launched = finding.kernels;
  std::erase_if(launched, [&](const std::string& kernel) {
    return std::ranges::count(a, kernel) + std::ranges::count(b, kernel) > 0;
  });
  if (!launched.empty()) facts.emplace_back("kernels", some_of(launched, 3));
  for (size_t side = 0; side < 2; ++side) {
    const auto& members = finding.sides[side].members;
    const auto kernel = std::find_if(members.rbegin(), members.rend(), [](const auto& member) {
      return !member.generated_source.empty();
    });
    if (kernel != members.rend())
      facts.emplace_back(side == 0 ? "A's code" : "B's code", kernel->generated_source);
  }
}

std::string error_line(const Finding& finding) {
  if (finding.kind == FindingKind::replica)
    return format_error(finding.output_error) + " between the ranks";
  if (finding.changed > 0 && finding.kind != FindingKind::input) {
    return fmt::format("{} in; {} out", format_error(finding.input_error),
                       finding.changed == 1
                           ? "another choice"
                           : fmt::format("about {} other choices", finding.changed));
  }
  if (finding.kind == FindingKind::input) return format_error(finding.output_error) + " on entry";
  std::string line = fmt::format("{} in, {} out", format_error(finding.input_error),
                                 format_error(finding.output_error));
  if (finding.kind != FindingKind::amplified && std::isfinite(finding.output_error) &&
      finding.allowed_error < finding.output_error) {
    line += fmt::format("; rounding explains up to {}", format_error(finding.allowed_error));
  }
  return line;
}

void add_recurrence(Facts& facts, const Finding& finding) {
  if (finding.occurrences == 1) return;
  std::string line = fmt::format("{} times in all", finding.occurrences);
  if (finding.ranks.size() > 1) line += ", on ranks " + some_of(finding.ranks);
  if (!finding.other_modules.empty()) line += ", also in " + some_of(finding.other_modules, 3);
  facts.emplace_back("recurs", line);
  if (finding.by_step.size() < 2) return;
  std::vector<std::string> steps;
  for (const StepError& entry : finding.by_step)
    steps.push_back(fmt::format("{}: {}", entry.step, format_error(entry.error)));
  facts.emplace_back("by step", some_of(steps, 6));
}

std::string coverage_line(const Coverage& coverage, char run) {
  std::string line = fmt::format("{} of {} operators in {}", coverage.compared, coverage.ops, run);
  std::vector<std::string> rest;
  if (coverage.one_sided > 0) rest.push_back(fmt::format("{} only there", coverage.one_sided));
  if (coverage.skipped > 0) rest.push_back(fmt::format("{} skipped", coverage.skipped));
  if (coverage.lost > 0) rest.push_back(fmt::format("{} lost", coverage.lost));
  if (coverage.kernel_outputs > 0) {
    rest.push_back(fmt::format("{} of {} outputs of generated kernels",
                               coverage.kernel_outputs_compared, coverage.kernel_outputs));
  }
  return rest.empty() ? line : fmt::format("{} ({})", line, some_of(rest));
}

std::string sensitivity_line(const Sensitivity& sensitivity) {
  if (std::isinf(sensitivity.median))
    return "most outputs were too far apart for a further fault to show";
  std::string line =
      fmt::format("a fault of {} in half of the outputs", format_error(sensitivity.median));
  if (std::isfinite(sensitivity.ninth_decile)) {
    line += fmt::format(", of {} in nine of ten", format_error(sensitivity.ninth_decile));
  }
  if (sensitivity.blind_outputs > 0)
    line += fmt::format("; none in {} of {}", sensitivity.blind_outputs, sensitivity.outputs);
  return line;
}

// A few evenly spaced steps, the last among them.
std::string drift_line(std::span<const StepSummary> steps) {
  // The little that follows the last optimizer step is not typical.
  if (steps.back().compared * 4 < steps[steps.size() - 2].compared)
    steps = steps.first(steps.size() - 1);
  constexpr size_t kShown = 6;
  const size_t shown = std::min(steps.size(), kShown);
  std::vector<std::string> entries;
  for (size_t i = 0; i < shown; ++i) {
    const StepSummary& step = steps[i * (steps.size() - 1) / (shown - 1)];
    entries.push_back(fmt::format("{}: {}", step.step, format_error(step.typical_error)));
  }
  return "typical error by step, " + some_of(entries);
}

std::vector<std::string> accepted_lines(const std::vector<Finding>& findings) {
  std::vector<std::string> lines;
  for (const Finding& finding : findings) {
    if (!finding.accepted) continue;
    const auto worst = std::ranges::max(finding.by_step, {}, &StepError::error);
    const std::string times =
        finding.occurrences > 1 ? fmt::format(", {} times", finding.occurrences) : "";
    lines.push_back(fmt::format("{} ({}, error {}{}): {}", describe_place(finding.place),
                                name_of(finding.kind), format_error(worst.error), times,
                                finding.accepted->reason));
  }
  return lines;
}

// The two commands without the words they begin and end with in common.
Difference command_difference(const Result& result) {
  std::vector<std::string> a = result.runs[0].command;
  std::vector<std::string> b = result.runs[1].command;
  const auto [a_rest, b_rest] = std::ranges::mismatch(a, b);
  a.erase(a.begin(), a_rest);
  b.erase(b.begin(), b_rest);
  while (!a.empty() && !b.empty() && a.back() == b.back()) {
    a.pop_back();
    b.pop_back();
  }
  const auto words = [](const auto& list) {
    return list.empty() ? "nothing" : shell_command(list);
  };
  return {"command", words(a), words(b)};
}

}  // namespace

std::string format_error(double error) {
  return std::isfinite(error) ? fmt::format("{:.2g}", error) : "not finite";
}

std::string describe_place(const Place& place) {
  return place.module.empty() ? place.op : place.op + " in " + place.module;
}

std::string headline(const Finding& finding) {
  Place place = finding.place;
  place.op = culprit_name(finding);
  std::vector<std::string> modules = finding.modules;
  std::erase(modules, "");
  if (modules.size() > 1) place.module = some_of(modules, 3);
  const std::string where = describe_place(place);
  const std::string parameter = finding.use ? finding.use->parameter : "";
  switch (finding.kind) {
    case FindingKind::introduced:
      for (size_t side = 0; side < 2; ++side) {
        if (!finding.sides[1 - side].members.empty() || finding.sides[side].members.empty())
          continue;
        return fmt::format("{} runs only in {}, and changes the numbers", where,
                           side == 0 ? 'A' : 'B');
      }
      if (place.op == "return") return "the two functions return different tensors";
      return where + " puts out more error than its inputs explain";
    case FindingKind::nonfinite:
      return where + " gives NaN or inf in one run where the other does not";
    case FindingKind::replica:
      return where + " leaves the ranks with different copies of " +
             (parameter.empty() ? "a tensor that should be the same on all" : parameter);
    case FindingKind::argument:
      return where + " is called with different arguments";
    case FindingKind::input:
      return parameter.empty() ? where + " is given different data"
                               : "the parameter " + parameter + " has different values";
    case FindingKind::random:
      return where + " draws different random numbers" +
             (parameter.empty() ? "" : " for " + parameter);
    case FindingKind::cast:
      return where + " magnifies the error of a cast that only one run makes";
    case FindingKind::uncompared:
      return where + " could not be compared";
    case FindingKind::amplified:
      break;
  }
  return "no kernel is at fault, but rounding flipped a choice in " + where +
         " and the runs parted";
}

std::string headline(const Result& result) {
  if (!result.findings.empty()) return headline(result.findings[0]);
  if (result.verdict == Verdict::inconclusive)
    return "no fault was found, but " + sentence(result.doubts.at(0));
  if (result.replicas) return "every replica has the same bits on all ranks";
  if (result.verdict == Verdict::identical) {
    const bool has_other_data = std::ranges::any_of(result.remarks, [](const Remark& remark) {
      return std::holds_alternative<remark::UnusedData>(remark);
    });
    return std::string("every compared value has the same bits") +
           (has_other_data ? ", aside from data that no model used" : "");
  }
  if (!result.accepted.empty())
    return "bits differ, and rounding and accepted differences explain all of it";
  return "bits differ, and rounding explains all of it";
}

std::string note_on(const Finding& finding) {
  if (finding.kind == FindingKind::replica) {
    return fmt::format("A is rank {} and B is rank {}.{}", finding.compared_ranks[0],
                       finding.compared_ranks[1],
                       finding.hint == Hint::gradient_not_reduced
                           ? " The parameter was equal until this update: is its gradient reduced?"
                           : "");
  }
  if (finding.kind == FindingKind::random) {
    return "Give both runs the same random numbers: set the seed, load the same saved weights and "
           "data, and turn dropout and sampling off. One seed can give other numbers under another "
           "version, device or compiler.";
  }
  if (finding.kind == FindingKind::input) {
    return "This tensor differs where it enters: check the data, the checkpoint, and any code that "
           "changes tensors outside PyTorch.";
  }
  if (finding.hint == Hint::unknown_type)
    return "The element type is unknown, so only bits were compared.";
  if (finding.hint == Hint::reads_other_data) {
    return "The operator was given other data although what wrote it agreed: it reads another "
           "tensor or view, or the memory was changed outside any operator.";
  }
  return {};
}

Facts facts_of(const Finding& finding) {
  const Place& place = finding.place;
  Facts facts;
  add_operators(facts, finding);
  std::vector<std::string> modules = finding.modules;
  std::erase(modules, "");
  if (!modules.empty()) facts.emplace_back("module", some_of(modules));
  if (!place.range.empty()) facts.emplace_back("range", place.range);
  if (!place.source.empty()) facts.emplace_back("source", place.source);
  facts.emplace_back(
      "when", fmt::format("step {}, {}, rank {}", place.step, phase_name(place.phase), place.rank));
  if (finding.replay) facts.back().second += fmt::format(", graph replay {}", *finding.replay);
  if (const auto& use = finding.use) {
    facts.emplace_back("first used",
                       fmt::format("as `{}` of {}", use->argument,
                                   describe_place({.op = use->op, .module = use->module})));
  }
  facts.emplace_back("error", error_line(finding));
  if (finding.pattern) facts.emplace_back("where", sentence(*finding.pattern));
  add_lines(facts, "differs", difference_lines(finding.differences));
  if (finding.exact) std::ranges::move(facts_of(*finding.exact), std::back_inserter(facts));
  add_recurrence(facts, finding);
  if (const std::string note = note_on(finding); !note.empty()) facts.emplace_back("note", note);
  if (finding.proof) std::ranges::copy(finding.proof->account, std::back_inserter(facts));
  return facts;
}

Facts facts_of(const ExactFigures& figures) {
  Facts facts{
      {"exactly", fmt::format("{} of {} elements differ", figures.differing, figures.elements)}};
  if (figures.differing == 0) return facts;
  facts[0].second += fmt::format(
      ", by at most {} absolute, {} relative, {} ulp", format_error(figures.max_absolute),
      format_error(figures.max_relative), format_error(figures.max_ulps));
  std::vector<std::string> worst;
  for (const auto& element : figures.worst) {
    worst.push_back(fmt::format("[{}]: {:.9g} in A, {:.9g} in B", fmt::join(element.index, ", "),
                                element.a, element.b));
  }
  add_lines(facts, "worst", worst);
  return facts;
}

Facts summary_of(const Result& result, Summary extent) {
  Facts facts;
  add_lines(facts, "Not covered", sentences(result.doubts));
  if (result.replicas) {
    facts.emplace_back(
        "Compared",
        fmt::format("{} tensors that a collective should have made equal", *result.replicas));
    return facts;
  }
  if (extent == Summary::whole) add_lines(facts, "Accepted", accepted_lines(result.accepted));
  if (const auto& row = result.first_harmless) {
    // Where A spells a kernel out, its last step may only be a copy.
    Place place = row->place;
    if (operator_traits(place.op).has(kCopies)) place.op = row->op_b;
    const bool by_batch = result.by_samples || (result.correspondence.tokens > 0 &&
                                                result.correspondence.sides[0].batch !=
                                                    result.correspondence.sides[1].batch);
    facts.emplace_back(
        by_batch ? "Batch" : "Harmless",
        fmt::format("{} {}, step {}, by {}",
                    by_batch ? "the first result that depends on the batch size is that of"
                             : "bits first differ at",
                    describe_place(place), place.step, format_error(row->error)));
  }
  if (result.steps.size() > 2 && result.steps.back().differing > 0)
    facts.emplace_back("Drift", drift_line(result.steps));
  std::vector<Difference> differences = result.manifest_differences;
  if (result.runs[0].command != result.runs[1].command)
    differences.insert(differences.begin(), command_difference(result));
  if (extent == Summary::whole) add_lines(facts, "Runs differ", difference_lines(differences));
  add_lines(facts, "Compared",
            {coverage_line(result.coverage[0], 'A'), coverage_line(result.coverage[1], 'B')});
  if (result.verdict != Verdict::identical && result.sensitivity.outputs > 0) {
    facts.emplace_back("Could see", sensitivity_line(result.sensitivity));
  }
  add_lines(facts, "Note", sentences(result.remarks));
  return facts;
}

}  // namespace numtrace
