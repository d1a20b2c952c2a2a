numtrace_add_test(prover_test
  SOURCES elements_test.cpp substitution_test.cpp
  LIBRARIES numtrace_prover numtrace_recorder)
