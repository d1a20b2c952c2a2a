#pragma once

// The little JSON that the library writes, without a JSON library or a locale.

#include <array>
#include <charconv>
#include <string>
#include <string_view>

namespace numtrace {

void append_quoted(std::string& json, std::string_view text);

template <typename Number>
void append_digits(std::string& json, Number number) {
  std::array<char, 32> digits{};
  json.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

// A number that is not finite becomes a string.
void append_real(std::string& json, double number);

}  // namespace numtrace
