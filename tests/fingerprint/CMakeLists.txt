add_library(numtrace_random_tensor STATIC random_tensor.cpp)
target_link_libraries(numtrace_random_tensor PUBLIC numtrace_trace)

numtrace_add_test(fingerprint_test
  SOURCES definition_test.cpp signatures_test.cpp simd_test.cpp
  LIBRARIES numtrace_random_tensor)
