find_package(benchmark REQUIRED)

add_executable(fingerprint_bench fingerprint_bench.cpp)
target_compile_options(fingerprint_bench PRIVATE -O3 -march=native
  -Wno-uninitialized -Wno-maybe-uninitialized) # GCC 12 warns about its own AVX-512 header.
target_link_libraries(fingerprint_bench PRIVATE numtrace_trace benchmark::benchmark)

add_executable(filters_bench filters_bench.cpp)
target_link_libraries(filters_bench PRIVATE numtrace_store HDF5::HDF5 benchmark::benchmark)
set_target_properties(fingerprint_bench filters_bench PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

# It writes its traces the way the analyzer's tests do.
if(NUMTRACE_TESTS)
  add_executable(generate_runs generate_runs.cpp)
  target_link_libraries(generate_runs PRIVATE numtrace_scripted_run)
  set_target_properties(generate_runs PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
endif()
