#include "util/quoting.h"

#include <utf8.h>

#include <algorithm>
#include <cstdint>

namespace numtrace {
namespace {

// The length of the first character, or 0 if it is malformed or steers the terminal.
size_t harmless_prefix(std::string_view text) {
  constexpr size_t kLongestCharacter = 4;
  const std::string_view head = text.substr(0, kLongestCharacter);
  const char* next = head.data();
  if (utf8::find_invalid(next, next + head.size()) == next) return 0;
  const uint32_t code = utf8::unchecked::next(next);
  const bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool breaks_xml = code == 0xfffe || code == 0xffff;
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return is_control || breaks_xml || reorders ? 0 : static_cast<size_t>(next - head.data());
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
