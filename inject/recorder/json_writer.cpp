#include "inject/recorder/json_writer.h"

#include <array>
#include <charconv>
#include <cmath>

namespace numtrace {
namespace {

template <typename Number>
void append_digits(std::string& text, Number number) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

}  // namespace

JsonWriter& JsonWriter::key(std::string_view name) {
  string(name);
  text_ += ':';
  return *this;
}

void JsonWriter::integer(int64_t number) { append_digits(start_value(), number); }

void JsonWriter::real(double number) {
  if (std::isnan(number)) {
    string("nan");
  } else if (std::isinf(number)) {
    string(number > 0 ? "inf" : "-inf");
  } else {
    append_digits(start_value(), number);
  }
}

void JsonWriter::string(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  start_value() += '"';
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < ' ' || letter == '"' || letter == '\\') {
      text_.append("\\u00").append({kHex[code / 16], kHex[code % 16]});
    } else {
      text_ += letter;
    }
  }
  text_ += '"';
}

std::string& JsonWriter::start_value() {
  const char last = text_.empty() ? '[' : text_.back();
  if (last != '[' && last != '{' && last != ':') text_ += ',';
  return text_;
}

}  // namespace numtrace
