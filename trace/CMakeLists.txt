add_library(numtrace_trace STATIC
  dtype.cpp
)
add_subdirectory(fingerprint)
