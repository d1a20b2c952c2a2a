numtrace_add_test(util_test
  SOURCES file_test.cpp progress_test.cpp text_test.cpp
  LIBRARIES numtrace_util GTest::gmock
)
