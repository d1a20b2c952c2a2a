#pragma once

#include <string>

namespace numtrace {

// Throws std::runtime_error, with the path and the cause, if the file cannot be written or is a
// trace. Called before the work, so that a wrong path costs neither time nor a recording.
void check_report_path(const std::string& path);

}  // namespace numtrace
