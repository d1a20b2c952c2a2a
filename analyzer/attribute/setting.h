#pragma once

#include "analyzer/attribute/noise.h"
#include "analyzer/both.h"

namespace numtrace {

// What attribution must know of two processes besides their checks.
struct Setting {
  Both<size_t> processes{};
  // Where there is no model, all arithmetic is the program's work, and none is bookkeeping.
  bool has_model = true;
  // It only prepares data for a process that has a model, in which that data is compared.
  bool is_loader = false;
  bool by_samples = false;
  const Noise* noise = nullptr;
};

}  // namespace numtrace
