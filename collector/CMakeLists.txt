add_library(numtrace_collector STATIC
  attempts.cpp
  collect.cpp
  fingerprint_table.cpp
  launch_spools.cpp
  ownership.cpp
  pending.cpp
  process_writer.cpp
  publish.cpp
  signature_tables.cpp
  snapshot_store.cpp
  spool_summary.cpp
)
# Most of these files are shorter than the headers that they share.
set_target_properties(numtrace_collector PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
target_link_libraries(numtrace_collector PUBLIC numtrace_store PRIVATE HDF5::HDF5)
