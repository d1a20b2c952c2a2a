#pragma once

// Small text helpers that need no locale and no streams, so that the injected library can use them.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace numtrace {

// Empty pieces are kept: there is always at least one.
std::vector<std::string_view> split(std::string_view text, char separator);

// The entries of a list in which each ends with NUL, as in /proc/<pid>/cmdline.
std::vector<std::string> split_terminated(std::string_view text);

std::string_view trim(std::string_view text);

// Decimal digits and nothing else.
std::optional<uint64_t> parse_unsigned(std::string_view text);

// The same on every machine.
uint64_t hash_text(std::string_view text);

std::string error_text(int error_number);

// Empty if it is not set.
std::string environment_variable(const char* name);

// This process's variables, each as NAME=value.
std::vector<std::string> environment_entries();

}  // namespace numtrace
