add_library(numtrace_trace STATIC
  dtype.cpp
  options.cpp
  outputs.cpp
  placement.cpp
  rerun_plan.cpp
  selector.cpp
  spool/disk_space.cpp
  spool/folder.cpp
  spool/format.cpp
  spool/mapped_log.cpp
  spool/reader.cpp
  spool/writer.cpp
  view_flags.cpp
)
target_link_libraries(numtrace_trace PUBLIC numtrace_util)
add_subdirectory(fingerprint)
set_source_files_properties(spool/format.cpp PROPERTIES COMPILE_OPTIONS -O3)
