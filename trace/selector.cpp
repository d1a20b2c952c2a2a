#include "trace/selector.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "util/glob.h"
#include "util/text.h"

namespace numtrace {
namespace {

constexpr std::array<std::string_view, 8> kSelectorKeys{"op",    "kernel", "module", "range",
                                                        "phase", "step",   "rank",   "role"};
constexpr std::array<std::string_view, 4> kPhaseNames{"setup", "forward", "backward", "optimizer"};
constexpr std::array<std::string_view, 2> kRoleNames{"input", "output"};

std::invalid_argument not_one_of(std::string_view text, std::span<const std::string_view> names) {
  std::string message = "'" + std::string(text) + "' is not one of ";
  for (const auto name : names) message.append(name).append(name == names.back() ? "" : ", ");
  return std::invalid_argument(message);
}

void require_known(std::span<const std::string> globs, std::span<const std::string_view> names) {
  for (const auto& glob : globs) {
    if (std::ranges::none_of(names, [&](auto name) { return glob_matches(glob, name); })) {
      throw not_one_of(glob, names);
    }
  }
}

bool matches_operator(std::string_view glob, std::string_view name) {
  const size_t colons = name.find("::");
  return glob_matches(glob, name) ||
         (colons != std::string_view::npos && glob_matches(glob, name.substr(colons + 2)));
}

bool matches_path_or_parent(std::string_view glob, std::string_view path, char separator) {
  while (!glob_matches(glob, path)) {
    const size_t last = path.rfind(separator);
    if (last == std::string_view::npos) return false;
    path = path.substr(0, last);
  }
  return true;
}

// Ranges nest by chance of the call stack, so a pattern may begin at any level.
bool matches_range(std::string_view glob, std::string_view ranges) {
  while (!matches_path_or_parent(glob, ranges, '/')) {
    const size_t first = ranges.find('/');
    if (first == std::string_view::npos) return false;
    ranges.remove_prefix(first + 1);
  }
  return true;
}

}  // namespace

std::string_view phase_name(Phase phase) { return kPhaseNames.at(static_cast<size_t>(phase)); }
std::string_view role_name(Role role) { return kRoleNames.at(static_cast<size_t>(role)); }

Selector Selector::parse(std::string_view text) {
  Selector selector;
  for (const auto alternative : split(text, ';')) {
    auto& terms = selector.alternatives_.emplace_back();
    for (const auto term : split(alternative, ',')) terms.push_back(parse_term(trim(term)));
  }
  return selector;
}

Selector::Term Selector::parse_term(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) {
    throw std::invalid_argument("'" + std::string(text) +
                                "' is not a selector term such as op=addmm or step=0-3|7");
  }
  const auto key = trim(text.substr(0, equals));
  const auto* const known = std::ranges::find(kSelectorKeys, key);
  if (known == kSelectorKeys.end()) throw not_one_of(key, kSelectorKeys);

  Term term;
  term.key = static_cast<Key>(known - kSelectorKeys.begin());
  const auto pattern = text.substr(equals + 1);
  for (const auto glob : split(pattern, '|')) term.globs.emplace_back(trim(glob));
  if (term.key == Key::step || term.key == Key::rank) term.numbers = NumberSet::parse(pattern, '|');
  if (term.key == Key::phase) require_known(term.globs, kPhaseNames);
  if (term.key == Key::role) require_known(term.globs, kRoleNames);
  return term;
}

bool Selector::holds(const Term& term, const Subject& subject) {
  return std::ranges::any_of(term.globs, [&](std::string_view glob) {
    switch (term.key) {
      case Key::op:
        return matches_operator(glob, subject.op);
      case Key::kernel:
        return std::ranges::any_of(subject.kernels,
                                   [&](auto kernel) { return glob_matches(glob, kernel); });
      case Key::module:
        return matches_path_or_parent(glob, subject.module, '.');
      case Key::range:
        return matches_range(glob, subject.range);
      case Key::phase:
        return glob_matches(glob, phase_name(subject.phase));
      case Key::step:
        return term.numbers.contains(subject.step);
      case Key::rank:
        return term.numbers.contains(subject.rank);
      case Key::role:
        return !subject.role || glob_matches(glob, role_name(*subject.role));
    }
    return false;
  });
}

bool Selector::matches(const Subject& subject) const {
  return std::ranges::any_of(alternatives_, [&](const auto& terms) {
    return std::ranges::all_of(terms, [&](const Term& term) { return holds(term, subject); });
  });
}

}  // namespace numtrace
