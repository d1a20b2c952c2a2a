add_library(numtrace_recorder STATIC
  device_storages.cpp
  float_mode.cpp
  json_writer.cpp
  layout.cpp
  process.cpp
  ranges.cpp
  read_budget.cpp
  recorder.cpp
  row_keeper.cpp
  snapshots.cpp
  step_counter.cpp
  storage.cpp
  substituter.cpp
  substitution.cpp
  tables.cpp
  top_two.cpp
  value_reader.cpp
)
target_link_libraries(numtrace_recorder PUBLIC numtrace_run)
