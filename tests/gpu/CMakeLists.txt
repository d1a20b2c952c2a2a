# Linked against the stand-in, which has the real driver's name; it runs on either.
add_executable(kernel_check kernel_check.cpp)
target_link_libraries(kernel_check PRIVATE numtrace_cuda numtrace_random_tensor stand_in_cuda)
set_target_properties(kernel_check PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests SKIP_BUILD_RPATH ON)
