#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace numtrace {

// '*' stands for any text and '?' for any one character. Brackets and backslashes stand for
// themselves, because names such as "layer[0]" have them.
bool glob_matches(std::string_view glob, std::string_view text);

inline bool has_wildcards(std::string_view pattern) {
  return pattern.find_first_of("*?[") != std::string_view::npos;
}

// The files that match a shell's pattern, sorted.
std::vector<std::filesystem::path> expand_glob(const std::filesystem::path& pattern);

}  // namespace numtrace
