#pragma once

#include <string>
#include <vector>

#include "analyzer/correspondence.h"

namespace numtrace {

// None for runs that are alike step for step.
std::vector<std::string> sentences(const Correspondence& correspondence);

}  // namespace numtrace
