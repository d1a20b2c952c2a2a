#pragma once

#include <string>

#include "store/trace_file.h"

namespace numtrace {

// How well a rerun repeats its trace.
struct Repetition {
  bool is_exact = true;   // Every compared tensor has the same bits.
  bool is_close = true;   // Nothing varies beyond rounding.
  std::string variation;  // For the report, unless it is exact: the first operator that varies.
};

Repetition check_repetition(TraceSource& recorded, TraceSource& rerun, char run_name);

}  // namespace numtrace
