#pragma once

#include <string>

#include "analyzer/error_pattern.h"

namespace numtrace {

std::string sentence(const ErrorPattern& pattern);

}  // namespace numtrace
