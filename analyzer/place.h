#pragma once

#include <cstdint>
#include <string>

#include "trace/records.h"

namespace numtrace {

// Where in the runs something is.
struct Place {
  std::string op;
  std::string module;
  std::string source;
  std::string range;  // NVTX
  Phase phase = Phase::setup;
  uint32_t step = 0;
  uint32_t rank = 0;
  OpId position = 0;  // In run A, where it has a part there.
};

}  // namespace numtrace
