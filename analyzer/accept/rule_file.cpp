#include <fmt/core.h>
#include <toml++/toml.h>

#include <cerrno>
#include <cmath>
#include <filesystem>
#include <stdexcept>

#include "analyzer/accept/rules.h"
#include "util/file.h"

namespace numtrace {
namespace {

std::string place_in_file(const toml::source_region& source) {
  return fmt::format("{}:{}", source.path ? *source.path : "", source.begin.line);
}

[[noreturn]] void refuse(const toml::source_region& source, std::string_view why) {
  throw std::runtime_error(fmt::format("{}: {}", place_in_file(source), why));
}

// Editors and multi-line strings wrap text in their own ways, and none of that is meant.
std::string words_of(const toml::node& node, std::string_view key) {
  std::string words;
  bool gap = false;
  for (const char c : node.value_exact<std::string>().value_or("")) {
    const bool is_space = c == ' ' || c == '\t' || c == '\r' || c == '\n';
    if (!is_space) words.append(gap && !words.empty() ? " " : "") += c;
    gap = is_space;
  }
  if (words.empty()) refuse(node.source(), fmt::format("'{}' needs some text in quotes", key));
  return words;
}

Selector selector_from(const toml::node& node) {
  try {
    return Selector::parse(words_of(node, "select"));
  } catch (const std::invalid_argument& error) {
    refuse(node.source(), error.what());
  }
}

FindingKind kind_from(const toml::node& node) {
  const std::string name = words_of(node, "kind");
  std::string known;
  for (int number = 0; number <= static_cast<int>(FindingKind::uncompared); ++number) {
    const auto kind = static_cast<FindingKind>(number);
    if (kind == FindingKind::replica) continue;
    if (name_of(kind) == name) return kind;
    known.append(number == 0 ? "" : ", ") += name_of(kind);
  }
  refuse(node.source(), fmt::format("the kind '{}' is not one of {}", name, known));
}

std::vector<FindingKind> kinds_from(const toml::node& node) {
  const toml::array* list = node.as_array();
  if (list == nullptr) return {kind_from(node)};
  if (list->empty()) refuse(node.source(), "'kind' is an empty list");
  std::vector<FindingKind> kinds;
  for (const toml::node& entry : *list) kinds.push_back(kind_from(entry));
  return kinds;
}

double tolerance_from(const toml::node& node) {
  const double tolerance = node.value<double>().value_or(0);
  if (!std::isfinite(tolerance) || tolerance <= 0) {
    refuse(node.source(), "'tolerance' needs a number above 0 without quotes, such as 1e-3");
  }
  return tolerance;
}

AcceptRule rule_from(const toml::node& node) {
  const toml::table* table = node.as_table();
  if (table == nullptr) refuse(node.source(), "each rule begins with [[accept]]");
  AcceptRule rule{.acceptance = {.rule = place_in_file(node.source())}};
  for (const auto& [key, value] : *table) {
    if (key == "select") {
      rule.selector = selector_from(value);
    } else if (key == "reason") {
      rule.acceptance.reason = words_of(value, key);
    } else if (key == "kind") {
      rule.kinds = kinds_from(value);
    } else if (key == "tolerance") {
      rule.tolerance = tolerance_from(value);
    } else {
      // A misspelt "tolerance" would otherwise accept everything.
      refuse(key.source(),
             fmt::format("'{}' is not one of select, reason, kind, tolerance", key.str()));
    }
  }
  if (rule.selector.empty()) refuse(node.source(), R"(this rule lacks select = "op=...")");
  if (rule.acceptance.reason.empty()) refuse(node.source(), R"(this rule lacks reason = "...")");
  return rule;
}

toml::table parse_toml(std::string_view text, const std::string& path) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") ||
      text.find('\0') != std::string_view::npos) {
    throw std::runtime_error(path + " is UTF-16 or not text; save it as UTF-8");
  }
  try {
    return toml::parse(text, path);
  } catch (const toml::parse_error& error) {
    refuse(error.source(), error.description());
  }
}

}  // namespace

std::vector<AcceptRule> parse_rules(std::string_view text, const std::string& path) {
  std::vector<AcceptRule> rules;
  const toml::table document = parse_toml(text, path);
  for (const auto& [key, value] : document) {
    const toml::array* list = value.as_array();
    if (key != "accept" || list == nullptr) {
      refuse(key.source(), fmt::format("found '{}' where [[accept]] belongs", key.str()));
    }
    for (const toml::node& entry : *list) rules.push_back(rule_from(entry));
  }
  return rules;
}

std::vector<AcceptRule> read_rules(const std::string& path) {
  return parse_rules(read_file(path), path);
}

}  // namespace numtrace
