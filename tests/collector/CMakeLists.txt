add_library(numtrace_spooled_run STATIC spooled_run.cpp)
target_link_libraries(numtrace_spooled_run PUBLIC numtrace_collector)

numtrace_add_test(collector_test
  SOURCES damage_test.cpp naming_test.cpp round_trip_test.cpp
  LIBRARIES numtrace_spooled_run GTest::gmock
)
set_target_properties(collector_test PROPERTIES UNITY_BUILD ON)
target_compile_definitions(collector_test PRIVATE
  NUMTRACE_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
