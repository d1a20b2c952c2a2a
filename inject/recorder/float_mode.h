#pragma once

#include <string>

namespace numtrace {

// Whether the calling thread treats subnormal numbers as zero.
bool flushes_denormals();

// The calling thread's mode for the manifest: "default", or how it departs from that.
std::string describe_float_mode();

}  // namespace numtrace
