#pragma once

#include <cstddef>
#include <string>

#include "analyzer/report/html/overview.h"
#include "analyzer/result.h"

namespace numtrace {

// The JSON that the page's scripts draw from, safe to put inside a script element. The least
// telling rows of the table of kernels are left out as far as `most_bytes` needs it.
std::string page_data(const Result& result, const Overview& overview, size_t most_bytes);

}  // namespace numtrace
