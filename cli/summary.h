#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "store/trace_file.h"

namespace numtrace {

// "1 operator", "1,970 operators"
std::string count_of(uint64_t count, std::string_view one, std::string_view many = {});

// "1,970 operators on 2 ranks"
std::string describe_size(const Run& run);

// Says on standard error that this trace has been written.
void announce_trace(const Run& run);

}  // namespace numtrace
