add_library(numtrace_store STATIC
  hdf5/crash_report.cpp
  hdf5/filters.cpp
  hdf5/handle.cpp
  hdf5/objects.cpp
  info.cpp
  merge.cpp
  ranks.cpp
  read/fingerprint_cache.cpp
  read/locate.cpp
  read/signature_reader.cpp
  read/stored_column.cpp
  read/stored_trace.cpp
  read/table_reader.cpp
  read/trace_set.cpp
  read/validate.cpp
  read/window_reader.cpp
  schema.cpp
  trace_file.cpp
  write/new_trace.cpp
  write/table_writer.cpp
)
# Most of these files are shorter than the headers that they share.
set_target_properties(numtrace_store PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
set_source_files_properties(hdf5/filters.cpp PROPERTIES COMPILE_OPTIONS -O3)
target_compile_definitions(numtrace_store PRIVATE H5Dread_chunk_vers=1) # For HDF5 2.
target_link_libraries(numtrace_store
  PUBLIC numtrace_trace Threads::Threads
  PRIVATE HDF5::HDF5 headers::deflate ${DEFLATE_LIBRARY} nlohmann_json::nlohmann_json
)
