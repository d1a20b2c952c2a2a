numtrace_add_test(report_test SOURCES page_test.cpp rules_test.cpp LIBRARIES numtrace_analyzer)
set_target_properties(report_test PROPERTIES UNITY_BUILD ON)
