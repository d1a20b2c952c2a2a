#pragma once

#include <string>

#include "analyzer/result.h"

namespace numtrace {

// Errors that no number describes are null.
std::string json_report(const Result& result);

}  // namespace numtrace
