#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace numtrace {

// The exit status of a usage or file error.
inline constexpr int kExitError = 2;

struct Flag {
  std::string name;         // Without dashes.
  std::string placeholder;  // Empty for a switch.
  std::string help;
  char letter = 0;  // Its short form, if any.
};

struct Arguments {
  std::map<std::string, std::string, std::less<>> flags;  // A switch has the value "1".
  std::vector<std::string> operands;

  [[nodiscard]] bool has(std::string_view flag) const { return flags.contains(flag); }
  [[nodiscard]] std::optional<std::string> value(std::string_view flag) const;
  // Throws std::invalid_argument unless the value is a whole number.
  [[nodiscard]] std::optional<uint64_t> number(std::string_view flag) const;
};

struct Verb {
  std::string name;
  std::string summary;
  std::string operands{};  // As the usage line shows them: "A.h5 B.h5".
  std::string example{};
  std::vector<Flag> flags{};
  size_t min_operands = 0;
  size_t max_operands = 0;
  bool takes_command = false;  // Flags end at the first operand.
  // Returns the exit status. An exception becomes one line on standard error and kExitError.
  int (*run)(const Arguments& arguments) = nullptr;
};

// Throws std::exception on bad usage. With --help, operands may be missing.
Arguments parse_arguments(const Verb& verb, const std::vector<std::string>& words);

std::string help_text(const Verb& verb);

}  // namespace numtrace
