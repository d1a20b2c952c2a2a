#include "inject/recorder/json_text.h"

#include <cmath>

namespace numtrace {

void append_quoted(std::string& json, std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  json += '"';
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < ' ' || letter == '"' || letter == '\\') {
      json.append("\\u00").append({kHex[code / 16], kHex[code % 16]});
    } else {
      json += letter;
    }
  }
  json += '"';
}

void append_real(std::string& json, double number) {
  if (std::isnan(number)) {
    append_quoted(json, "nan");
  } else if (std::isinf(number)) {
    append_quoted(json, number > 0 ? "inf" : "-inf");
  } else {
    append_digits(json, number);
  }
}

}  // namespace numtrace
