numtrace_add_test(prover_test
  SOURCES elements_test.cpp substitution_test.cpp
  LIBRARIES numtrace_prover numtrace_recorder)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  numtrace_add_test(sandbox_test
    SOURCES sandbox_test.cpp
    LIBRARIES numtrace_prover numtrace_spooled_run GTest::gmock)
endif()
