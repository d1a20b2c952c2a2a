#include "util/quoting.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace numtrace {
namespace {

// The length of the first character, or 0 if it is malformed or steers the terminal.
size_t harmless_prefix(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text.front());
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length == 0) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if (std::countl_one(static_cast<uint8_t>(next)) != 1) return 0;
    code = code << 6U | (static_cast<uint8_t>(next) & 0x3fU);
  }
  constexpr std::array<uint32_t, 5> kLowest{0, 0, 0xa0, 0x800, 0x10000};
  const bool no_character =
      (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff || code > 0x10ffff;
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < kLowest[length] || no_character || reorders ? 0 : length;
}

bool is_plain_in_shell(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
         std::string_view("_-+=:,./@").find(c) != std::string_view::npos;
}

}  // namespace

std::string printable(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string result;
  while (!text.empty()) {
    const size_t length = harmless_prefix(text);
    if (length == 0) {
      const auto byte = static_cast<uint8_t>(text.front());
      result += {'\\', 'x', kDigits[byte >> 4U], kDigits[byte & 15U]};
    }
    result += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string shell_quote(std::string_view word) {
  if (!word.empty() && std::ranges::all_of(word, is_plain_in_shell)) return std::string(word);
  // Only $'...' can spell out a control character. A quote is always closed and reopened, so that
  // the word stays one in a shell that lacks that form.
  const bool needs_escapes = printable(word) != word;
  const std::string opening = needs_escapes ? "$'" : "'";
  std::string quoted = opening;
  for (const char c : word) {
    if (c == '\'') {
      quoted += R"('\')" + opening;
    } else {
      quoted.append(c == '\\' && needs_escapes ? 2 : 1, c);
    }
  }
  return printable(quoted) + "'";
}

std::string shell_command(const std::vector<std::string>& words) {
  std::string line;
  for (const auto& word : words) line += (line.empty() ? "" : " ") + shell_quote(word);
  return line;
}

}  // namespace numtrace
