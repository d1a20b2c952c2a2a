cmake_minimum_required(VERSION 3.22)
project(numtrace VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# The build tree is laid out like an installed prefix, so each part finds the other the same way.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

option(NUMTRACE_TESTS "Build the tests" OFF)
option(NUMTRACE_BENCHMARKS "Build the benchmarks" OFF)

add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-Wall> $<$<COMPILE_LANGUAGE:C,CXX>:-Wextra>)
add_compile_definitions(NUMTRACE_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)

add_subdirectory(trace)
add_subdirectory(inject)
add_subdirectory(collector)
add_subdirectory(analyzer)
add_subdirectory(cli)

if(NUMTRACE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(NUMTRACE_BENCHMARKS)
  add_subdirectory(bench)
endif()
