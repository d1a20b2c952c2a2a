numtrace_add_test(trace_test SOURCES selector_test.cpp text_test.cpp LIBRARIES numtrace_trace)
set_target_properties(trace_test PROPERTIES UNITY_BUILD ON)
