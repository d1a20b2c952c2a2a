add_library(numtrace_run STATIC
  block.cpp
  launch.cpp
  library_path.cpp
  manifest.cpp
  own_launch.cpp
  run.cpp
  start_collector.cpp
)
target_link_libraries(numtrace_run PUBLIC numtrace_trace ${CMAKE_DL_LIBS})
