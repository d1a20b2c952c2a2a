add_library(numtrace_scripted_run STATIC scripted_run.cpp)
target_link_libraries(numtrace_scripted_run PUBLIC numtrace_spooled_run numtrace_analyzer)

numtrace_add_test(analyzer_test
  SOURCES compare_test.cpp models_test.cpp
  LIBRARIES numtrace_scripted_run
)
set_target_properties(analyzer_test PROPERTIES UNITY_BUILD ON)
target_compile_options(analyzer_test PRIVATE -O0)
