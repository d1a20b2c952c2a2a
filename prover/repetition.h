#pragma once

#include <string>

#include "store/trace_file.h"

namespace numtrace {

struct Repetition {
  bool is_close = true;   // Nothing varies beyond rounding.
  std::string variation;  // A sentence with the first operator that varies, if any does.
};

Repetition check_repetition(TraceSource& recorded, TraceSource& rerun, char run_name);

}  // namespace numtrace
