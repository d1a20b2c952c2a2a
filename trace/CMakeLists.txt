add_library(numtrace_trace STATIC
  dtype.cpp
)
