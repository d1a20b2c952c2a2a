#pragma once

#include <string>
#include <vector>

namespace numtrace {

// Throws std::runtime_error if a later run was meant to have one of these traces' names, and is not
// among them.
void refuse_outdated(const std::vector<std::string>& names);

}  // namespace numtrace
