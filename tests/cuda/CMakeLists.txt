add_subdirectory(stand_in)

numtrace_add_test(cuda_test
  SOURCES parts_test.cpp queue_test.cpp
  LIBRARIES numtrace_cuda numtrace_random_tensor stand_in_cuda)
# The library finds the driver among those that are loaded.
target_link_options(cuda_test PRIVATE LINKER:--no-as-needed)

add_executable(driver_program driver_program.cpp)
target_link_libraries(driver_program PRIVATE stand_in_cuda ${CMAKE_DL_LIBS})
add_dependencies(driver_program stand_in_cupti)

# libnumtrace.so with one addition, which presents PyTorch's CPU tensors as those of a GPU.
numtrace_add_injected_library(numtrace_cpu_as_gpu cpu_as_gpu.cpp)
target_link_options(numtrace_cpu_as_gpu PRIVATE LINKER:--wrap=_ZN8numtrace5torch17install_callbacksEv)

set_target_properties(driver_program numtrace_cpu_as_gpu PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand_in
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
