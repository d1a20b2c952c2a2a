#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/records.h"
#include "util/number_set.h"

namespace numtrace {

// What a selector is held against: an operator, or one of its values.
struct Subject {
  std::string_view op{};                        // "aten::addmm"
  std::span<const std::string_view> kernels{};  // Its launches, or a generated kernel's own name.
  std::string_view module{};
  std::string_view range{};
  Phase phase = Phase::setup;
  uint32_t step = 0;
  uint32_t rank = 0;
  std::optional<Role> role{};  // Left out, any role matches.
};

// "op=addmm|bmm,module=blocks.0,step=0-3;phase=optimizer": terms joined by ',' must all hold, and
// ';' separates alternatives. By default it matches nothing.
class Selector {
 public:
  // Throws std::invalid_argument, with a message of one line.
  static Selector parse(std::string_view text);

  [[nodiscard]] bool empty() const { return alternatives_.empty(); }
  [[nodiscard]] bool matches(const Subject& subject) const;

 private:
  enum class Key : uint8_t { op, kernel, module, range, phase, step, rank, role };
  struct Term {
    Key key = Key::op;
    std::vector<std::string> globs;
    NumberSet numbers;
  };

  static Term parse_term(std::string_view text);
  static bool holds(const Term& term, const Subject& subject);

  std::vector<std::vector<Term>> alternatives_;
};

std::string_view phase_name(Phase phase);
std::string_view role_name(Role role);

}  // namespace numtrace
