#include "analyzer/report/text.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/report/advice.h"
#include "analyzer/report/correspondence_wording.h"
#include "analyzer/report/doubt_wording.h"
#include "analyzer/report/wording.h"
#include "trace/selector.h"
#include "util/quoting.h"

namespace numtrace {
namespace {

constexpr size_t kFindingsInBrief = 5;
constexpr size_t kSnapshotsInBrief = 3;

std::string painted(std::string_view text, Verdict verdict, bool colour) {
  constexpr std::string_view kColours[] = {"1;32", "1;31", "1;33"};
  if (!colour) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", kColours[exit_status(verdict)], text);
}

std::string block(const Facts& facts, int indent) {
  std::string text;
  for (const auto& [label, line] : facts) {
    text += fmt::format("{:{}}{:<{}}{}\n", "", indent, label, 14 - indent, printable(line));
  }
  return text;
}

std::string further_findings(const Result& result, bool everything) {
  std::string text;
  for (size_t index = 1; index < result.findings.size(); ++index) {
    if (!everything && index == kFindingsInBrief) {
      return text +
             fmt::format("and {} more findings, listed by --all\n", result.findings.size() - index);
    }
    const Finding& finding = result.findings[index];
    text += fmt::format("{}Finding {}: {}\n", index == 1 || everything ? "\n" : "", index + 1,
                        printable(headline(finding)));
    const Place& place = finding.place;
    const Facts brief{
        {"",
         fmt::format("{}{}step {}, {}, error {}", place.source, place.source.empty() ? "" : ", ",
                     place.step, phase_name(place.phase), format_error(finding.output_error))}};
    text += block(everything || finding.proof ? facts_of(finding) : brief, 2);
  }
  return text;
}

std::string snapshot_figures(const Result& result, bool everything) {
  if (!everything && !result.findings.empty() && result.findings[0].exact) return {};
  std::vector<const PairRow*> rows;
  for (const PairRow& row : result.snapshots) rows.push_back(&row);
  std::ranges::stable_sort(rows, std::greater{}, &PairRow::error);
  std::string text;
  for (size_t index = 0; index < rows.size(); ++index) {
    if (!everything && index == kSnapshotsInBrief) {
      return text + fmt::format("and {} more snapshots, listed by --all\n", rows.size() - index);
    }
    const PairRow& row = *rows[index];
    text += fmt::format("\nSnapshot of {}, step {}, {}\n", printable(describe_place(row.place)),
                        row.place.step, row.tensor);
    text += block(facts_of(row.exact.value_or(ExactFigures{})), 2);
  }
  return text;
}

std::string uncompared_listing(const Result& result) {
  std::string text;
  for (size_t side = 0; side < 2; ++side) {
    const auto& uncompared = result.coverage[side].uncompared;
    if (!uncompared.empty()) text += fmt::format("\nNot compared in {}\n", side == 0 ? 'A' : 'B');
    for (const UncomparedOp& entry : uncompared) {
      text += fmt::format("{:>8}  {}: {}\n", entry.count,
                          printable(describe_place({.op = entry.op, .module = entry.module})),
                          printable(sentence(entry)));
    }
  }
  return text;
}

}  // namespace

std::string text_report(const Result& result, TextStyle style) {
  std::string text =
      fmt::format("{}: {}\n", painted(name_of(result.verdict), result.verdict, style.colour),
                  printable(headline(result)));
  for (const std::string& line : sentences(result.correspondence)) text += line + '\n';
  if (!result.findings.empty()) text += '\n' + block(facts_of(result.findings[0]), 2);
  text += further_findings(result, style.everything);
  text += snapshot_figures(result, style.everything);
  text += '\n' + block(summary_of(result), 0);
  if (style.everything) return text + uncompared_listing(result);
  const Advice advice = next_step(result);
  if (!advice.commands.empty())
    text += fmt::format("\nNext, {}:\n  {}\n", advice.purpose, fmt::join(advice.commands, "\n  "));
  return text;
}

std::string pair_heading() {
  return fmt::format("  {:>4} {:>5} {:<9} {:>10} {:>10} {:>10}  {}\n", "rank", "step", "phase",
                     "error in", "error out", "allowed", "operator (! blamed, > inherited)");
}

std::string pair_line(const PairRow& row) {
  Place place = row.place;
  if (row.op_b != place.op) place.op += " | " + row.op_b;
  std::string what = fmt::format("{}  {}  {}", describe_place(place), row.tensor, place.source);
  const auto is_launch = [&](const std::string& kernel) {
    return kernel != row.op_b && kernel != row.place.op;
  };
  if (std::ranges::any_of(row.kernels_a, is_launch) ||
      std::ranges::any_of(row.kernels_b, is_launch)) {
    what += fmt::format("  {}", fmt::join(row.kernels_a, ", "));
    if (row.kernels_b != row.kernels_a)
      what += fmt::format(" | {}", fmt::join(row.kernels_b, ", "));
  }
  const char mark = row.blamed ? '!' : (row.inherited ? '>' : ' ');
  return fmt::format("{} {:>4} {:>5} {:<9} {:>10} {:>10} {:>10}  {}\n", mark, place.rank,
                     place.step, phase_name(place.phase), format_error(row.input_error),
                     row.identical ? "same" : format_error(row.error),
                     row.allowed_error < 2 ? format_error(row.allowed_error) : "any",
                     printable(what));
}

}  // namespace numtrace
