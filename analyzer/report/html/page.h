#pragma once

#include <string>

#include "analyzer/report/html/overview.h"
#include "analyzer/result.h"

namespace numtrace {

// One page of under 5 MB that needs no other file. Its verdict and findings need no script either.
std::string html_report(const Result& result, const Overview& overview);

}  // namespace numtrace
