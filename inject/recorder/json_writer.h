#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace numtrace {

// Appends compact JSON to a string, and puts in the commas.
//
// The arguments of two runs are compared as text, so what this writes must never change. That rules
// out nlohmann::json, which spells numbers differently and adds a microsecond to each operator.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& text) : text_(text) {}

  void begin_object() { start_value() += '{'; }
  void end_object() { text_ += '}'; }
  void begin_array() { start_value() += '['; }
  void end_array() { text_ += ']'; }
  // Its value must follow.
  JsonWriter& key(std::string_view name);

  void null() { start_value() += "null"; }
  void boolean(bool value) { start_value() += value ? "true" : "false"; }
  void integer(int64_t number);
  // A number that is not finite becomes a string.
  void real(double number);
  void string(std::string_view text);

 private:
  std::string& start_value();

  std::string& text_;
};

}  // namespace numtrace
