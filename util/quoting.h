#pragma once

// Names, paths and commands come from traces, and traces from anyone: they must stay text.

#include <string>
#include <string_view>
#include <vector>

namespace numtrace {

// Valid UTF-8 on one line: control characters and stray bytes are spelled out as \xNN.
std::string printable(std::string_view text);

// Printable, and read back by a shell as this one word.
std::string shell_quote(std::string_view word);
std::string shell_command(const std::vector<std::string>& words);

}  // namespace numtrace
