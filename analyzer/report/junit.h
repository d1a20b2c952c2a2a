#pragma once

#include <string>

#include "analyzer/result.h"

namespace numtrace {

// One test case for the verdict and one for each finding. The file has a failure or an error
// exactly if `status`, the exit status of the comparison, is not 0.
std::string junit_report(const Result& result, int status);

}  // namespace numtrace
