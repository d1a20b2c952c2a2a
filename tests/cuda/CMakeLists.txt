add_subdirectory(stand_in)

numtrace_add_test(cuda_test
  SOURCES parts_test.cpp queue_test.cpp
  LIBRARIES numtrace_cuda numtrace_random_tensor stand_in_cuda)
# The library finds the driver among those that are loaded.
target_link_options(cuda_test PRIVATE LINKER:--no-as-needed)

add_executable(driver_program driver_program.cpp)
target_link_libraries(driver_program PRIVATE stand_in_cuda ${CMAKE_DL_LIBS})
add_dependencies(driver_program stand_in_cupti)
set_target_properties(driver_program PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand_in)
