add_library(numtrace_util STATIC
  file.cpp
  glob.cpp
  number_set.cpp
  process_identity.cpp
  progress.cpp
  quoting.cpp
  redact.cpp
  secret_names.cpp
  spawn.cpp
  text.cpp
)
target_link_libraries(numtrace_util PUBLIC headers::utfcpp headers::xxhash)
