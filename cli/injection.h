#pragma once

// The variables that make a program record itself.

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "cli/verb.h"

namespace numtrace {

using Variables = std::map<std::string, std::string>;

// The libnumtrace.so that was installed with this program. Throws if it is missing.
std::filesystem::path injected_library();

Variables injection_variables();

// A flag for each recording option.
std::vector<Flag> recording_flags();

// The NUMTRACE_* variables for those of them that are given. Throws if a value is bad.
Variables option_variables(const Arguments& arguments);

}  // namespace numtrace
