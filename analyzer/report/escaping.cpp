#include "analyzer/report/escaping.h"

#include <algorithm>

#include "util/quoting.h"
#include "util/text.h"

namespace numtrace {
namespace {

// More backticks than the text has in a row.
std::string fence_for(std::string_view text, size_t least) {
  std::string fence(least, '`');
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fence;
}

bool consists_of(std::string_view word, std::string_view characters) {
  return word.find_first_not_of(characters) == std::string_view::npos;
}

bool is_everyday(std::string_view word) {
  return consists_of(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'") ||
         consists_of(word, "0123456789.e+-%");
}

// A shape or an index, as in "float32[4, 16]", is part of one word.
std::string_view first_word(std::string_view text) {
  const size_t space = text.find(' ');
  const size_t closing = text.find('[') < space ? text.find(']') : std::string_view::npos;
  return text.substr(0, closing == std::string_view::npos ? space : text.find(' ', closing));
}

std::string markdown_word(std::string_view word) {
  const size_t begin = std::min(word.find_first_not_of('('), word.size());
  const size_t end = std::max(begin, word.find_last_not_of(",;:.)") + 1);
  const std::string core(word.substr(begin, end - begin));
  if (is_everyday(core)) return std::string(word);
  const std::string fence = fence_for(core, 1);
  const std::string padding = core.find('`') == std::string::npos ? "" : " ";
  return std::string(word.substr(0, begin)) + fence + padding + core + padding + fence +
         std::string(word.substr(end));
}

}  // namespace

std::string clipped(std::string_view text, size_t most) {
  if (text.size() <= most) return printable(text);
  while (most > 0 && (static_cast<unsigned char>(text[most]) & 0xc0U) == 0x80U) --most;
  return printable(text.substr(0, most)) + "...";
}

std::string markup_text(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"'";
  constexpr std::string_view kEntities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string escaped;
  for (const char c : printable(text)) {
    const size_t index = kSpecial.find(c);
    escaped += index == std::string_view::npos ? std::string_view(&c, 1) : kEntities[index];
  }
  return escaped;
}

std::string markdown_text(std::string_view text) {
  const std::string line = clipped(text);
  std::string escaped;
  for (std::string_view rest = trim(line); !rest.empty();) {
    const std::string_view word = first_word(rest);
    escaped += (escaped.empty() ? "" : " ") + markdown_word(word);
    rest = trim(rest.substr(word.size()));
  }
  return escaped;
}

std::string markdown_block(std::string_view lines) {
  const std::string fence = fence_for(lines, 3);
  return fence + "sh\n" + std::string(lines) + '\n' + fence + '\n';
}

}  // namespace numtrace
