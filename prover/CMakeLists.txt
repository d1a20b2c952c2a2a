file(READ repro.py repro_script)
configure_file(repro_script.h.in repro_script.h @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS repro.py)

add_library(numtrace_prover STATIC
  command.cpp
  elements.cpp
  float64_check.cpp
  lockstep.cpp
  prove.cpp
  repetition.cpp
  replay.cpp
  reproducer.cpp
  rerun.cpp
  rerunner.cpp
  suspect.cpp
  transfer.cpp
)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_sources(numtrace_prover PRIVATE
    sandbox/copies.cpp
    sandbox/overlay.cpp
    sandbox/redirector.cpp
    sandbox/sandbox.cpp
    sandbox/system_calls.cpp
  )
else()
  target_sources(numtrace_prover PRIVATE sandbox/unsupported.cpp)
endif()
target_include_directories(numtrace_prover PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(numtrace_prover
  PUBLIC numtrace_analyzer numtrace_store
  PRIVATE nlohmann_json::nlohmann_json
)
