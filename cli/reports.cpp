#include "cli/reports.h"

#include <charconv>
#include <filesystem>
#include <map>
#include <stdexcept>

#include "analyzer/report/doubt_wording.h"
#include "analyzer/report/html/page.h"
#include "analyzer/report/json.h"
#include "analyzer/report/junit.h"
#include "analyzer/report/markdown.h"
#include "cli/report_file.h"
#include "cli/terminal.h"
#include "trace/spool/folder.h"
#include "util/file.h"

namespace numtrace {
namespace {

double parse_share(const std::string& text) {
  const bool is_percent = text.ends_with('%');
  const char* const end = text.data() + text.size() - (is_percent ? 1 : 0);
  double share = -1;
  const bool is_number = std::from_chars(text.data(), end, share).ptr == end;
  if (is_percent) share /= 100;
  if (is_number && share >= 0 && share <= 1) return share;
  throw std::invalid_argument("--min-coverage: '" + text + "' is not a share such as 0.9 or 90%");
}

void check_report_paths(const Arguments& arguments) {
  std::map<std::filesystem::path, std::string> flags_by_file;
  for (const char* flag : {"accept", "json", "html", "junit", "markdown"}) {
    const auto path = arguments.value(flag);
    if (!path) continue;
    if (flag != std::string_view("accept")) check_report_path(*path);
    if (std::filesystem::is_other(*path)) continue;  // A pipe or a terminal loses nothing.
    const auto file = std::filesystem::weakly_canonical(std::filesystem::absolute(*path));
    if (const auto [known, is_new] = flags_by_file.try_emplace(file, flag); !is_new) {
      throw std::invalid_argument("--" + known->second + " and --" + flag + " both name " + *path);
    }
  }
}

}  // namespace

std::vector<Flag> Reports::with_flags(std::vector<Flag> own) {
  own.insert(
      own.end(),
      {{"json", "FILE", "also write the report as JSON"},
       {"html", "FILE", "also write it as one web page, with charts"},
       {"junit", "FILE", "also write it as JUnit XML"},
       {"markdown", "FILE", "also write it as Markdown, for a job summary or a comment"},
       {"accept", "FILE", "accept the known differences in this TOML file"},
       {"fail-on", "LEVEL", "exit with 1 from difference, amplified (default) or diverged on"},
       {"min-coverage", "SHARE",
        "also be inconclusive if a smaller share of the operators is compared"}});
  return own;
}

Reports::Reports(const Arguments& arguments)
    : arguments_(arguments),
      fail_on_(parse_fail_on(arguments.value("fail-on").value_or("amplified"))) {
  if (const auto share = arguments.value("min-coverage")) min_coverage_ = parse_share(*share);
  if (const auto path = arguments.value("accept")) rules_ = read_rules(*path);
  check_report_paths(arguments);
}

CompareOptions Reports::completed(CompareOptions options) const {
  options.rules = rules_;
  options.min_coverage = min_coverage_.value_or(options.min_coverage);
  return options;
}

Result Reports::compare(TraceSource& a, TraceSource& b, CompareOptions options) {
  options = completed(std::move(options));
  if (arguments_.has("html")) {
    options.on_pair = [this, also = options.on_pair](const PairRow& row) {
      overview_.add(row);
      if (also) also(row);
    };
  }
  Result result = numtrace::compare(a, b, options);
  // No command runs a block of Python again, so the report must not advise one.
  const std::string block(kBlockKey);
  result.from_reruns |= a.run().manifest.contains(block) || b.run().manifest.contains(block);
  for (const remark::UnusedRule& unused : unused_rules(rules_, result)) {
    notify("warning: " + sentence(result.remarks.emplace_back(unused)));
  }
  return result;
}

int Reports::write(const Result& result) const {
  const int status = exit_status(result, fail_on_);
  if (const auto path = arguments_.value("html")) write_file(*path, html_report(result, overview_));
  if (const auto path = arguments_.value("junit")) write_file(*path, junit_report(result, status));
  if (const auto path = arguments_.value("markdown"))
    write_file(*path, markdown_report(result, status));
  // Written last, so that a program that finds this report can count on the others.
  if (const auto path = arguments_.value("json")) write_file(*path, json_report(result));
  return status;
}

}  // namespace numtrace
