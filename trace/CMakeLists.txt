add_library(numtrace_trace STATIC
  dtype.cpp
  number_set.cpp
  options.cpp
  outputs.cpp
  placement.cpp
  process_identity.cpp
  quoting.cpp
  redact.cpp
  rerun_plan.cpp
  secret_names.cpp
  selector.cpp
  spawn.cpp
  spool/folder.cpp
  spool/format.cpp
  spool/mapped_log.cpp
  spool/reader.cpp
  spool/room.cpp
  spool/writer.cpp
  text.cpp
  view_flags.cpp
)
add_subdirectory(fingerprint)
set_source_files_properties(spool/format.cpp PROPERTIES COMPILE_OPTIONS -O3)
