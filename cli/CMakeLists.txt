add_executable(numtrace_cli
  child.cpp
  collect.cpp
  diff.cpp
  doctor.cpp
  doctor/gpu_checks.cpp
  doctor/host_checks.cpp
  doctor/probe.cpp
  doctor/torch_check.cpp
  env.cpp
  injection.cpp
  listing.cpp
  main.cpp
  merge.cpp
  nonfinite.cpp
  prove.cpp
  record.cpp
  report_file.cpp
  reports.cpp
  show.cpp
  signal_witness.cpp
  summary.cpp
  terminal.cpp
  traces.cpp
  training_curve.cpp
  verb.cpp
)
set_target_properties(numtrace_cli PROPERTIES OUTPUT_NAME numtrace)
target_link_libraries(numtrace_cli PRIVATE
  numtrace_analyzer
  numtrace_collector
  numtrace_prover
  Boost::program_options
  ${CMAKE_DL_LIBS}
)
install(TARGETS numtrace_cli RUNTIME_DEPENDENCY_SET command_libraries RUNTIME DESTINATION bin)
