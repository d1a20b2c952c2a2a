#pragma once

// Traces get attached to public CI jobs, so secrets are taken out before anything is written.

#include <string>
#include <string_view>
#include <vector>

namespace numtrace {

inline constexpr std::string_view kRedacted = "<redacted>";

// Replaces the values of options named like secrets, passwords in URLs, words shaped like
// well-known tokens, and the values of this process's variables that are named like secrets.
std::vector<std::string> redact_command(const std::vector<std::string>& command);
std::string redact_text(std::string_view text);

}  // namespace numtrace
