# The sources always compile, so that they cannot rot; only scripts/fuzz links them with libFuzzer.
foreach(name selector spool trace)
  if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name}_fuzzer OBJECT ${name}_fuzzer.cpp)
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE numtrace_spooled_run)
endforeach()

add_executable(write_seeds write_seeds.cpp)
target_link_libraries(write_seeds PRIVATE numtrace_spooled_run)
set_target_properties(write_seeds PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
