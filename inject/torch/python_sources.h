#pragma once

#include <span>

namespace numtrace::torch {

struct PythonSource {
  const char* name;  // "boot" for python/_numtrace/boot.py
  const char* text;
};

// Defined in a file that the build generates.
std::span<const PythonSource> python_sources();

}  // namespace numtrace::torch
