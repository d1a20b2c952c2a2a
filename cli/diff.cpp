#include <fmt/core.h>

#include <thread>

#include "analyzer/compare.h"
#include "analyzer/report/text.h"
#include "cli/reports.h"
#include "cli/terminal.h"
#include "cli/verbs.h"

namespace numtrace {
namespace {

int run_diff(const Arguments& arguments) {
  Reports reports(arguments);
  const auto a = open_trace(arguments.operands[0]);
  const auto b = open_trace(arguments.operands[1]);

  const bool everything = arguments.has("all");
  CompareOptions options{.threads = std::thread::hardware_concurrency()};
  if (everything) {
    fmt::print("{}", pair_heading());
    options.on_pair = [](const PairRow& row) { fmt::print("{}", pair_line(row)); };
  }
  const Result result = reports.compare(*a, *b, options);

  fmt::print("{}{}", everything ? "\n" : "", text_report(result, {wants_colour(), everything}));
  return reports.write(result);
}

}  // namespace

Verb diff_verb() {
  return {.name = "diff",
          .summary = "Compare two traces and name the kernel that made them diverge",
          .operands = "A.h5 B.h5",
          .example = "numtrace diff before.h5 after.h5 --html report.html",
          .flags = Reports::with_flags(
              {{"all", "", "list every compared tensor, every finding and what was not compared"}}),
          .min_operands = 2,
          .max_operands = 2,
          .run = run_diff};
}

}  // namespace numtrace
