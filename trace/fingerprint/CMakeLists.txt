add_library(numtrace_fingerprint OBJECT definition.cpp fingerprint.cpp reference.cpp)
# The definition rounds a square before adding it, so the compiler must not fuse the two.
target_compile_options(numtrace_fingerprint PRIVATE -O3 -ffp-contract=off -fno-fast-math)
target_sources(numtrace_trace PRIVATE $<TARGET_OBJECTS:numtrace_fingerprint>)
