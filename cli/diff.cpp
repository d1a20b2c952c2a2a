#include <fmt/core.h>

#include <thread>

#include "analyzer/compare.h"
#include "analyzer/report/json.h"
#include "analyzer/report/text.h"
#include "cli/report_file.h"
#include "cli/terminal.h"
#include "cli/verbs.h"

namespace numtrace {
namespace {

int run_diff(const Arguments& arguments) {
  const auto json_path = arguments.value("json");
  if (json_path) check_report_path(*json_path);
  const auto a = open_trace(arguments.operands[0]);
  const auto b = open_trace(arguments.operands[1]);

  const bool everything = arguments.has("all");
  CompareOptions options{.threads = std::thread::hardware_concurrency()};
  if (everything) {
    fmt::print("{}", pair_heading());
    options.on_pair = [](const PairRow& row) { fmt::print("{}", pair_line(row)); };
  }
  const Result result = compare(*a, *b, options);

  fmt::print("{}{}", everything ? "\n" : "", text_report(result, {wants_colour(), everything}));
  if (json_path) write_report(*json_path, json_report(result));
  return exit_status(result.verdict);
}

}  // namespace

Verb diff_verb() {
  return {
      .name = "diff",
      .summary = "Compare two traces and name the kernel that made them diverge",
      .operands = "A.h5 B.h5",
      .example = "numtrace diff before.h5 after.h5 --json report.json",
      .flags = {{"all", "", "list every compared tensor, every finding and what was not compared"},
                {"json", "FILE", "also write the report as JSON"}},
      .min_operands = 2,
      .max_operands = 2,
      .run = run_diff};
}

}  // namespace numtrace
