#pragma once

#include <string>

#include "analyzer/result.h"

namespace numtrace {

// For a job summary or a pull-request comment. `status` is the exit status of the comparison.
std::string markdown_report(const Result& result, int status);

}  // namespace numtrace
