find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)

add_library(numtrace_analyzer STATIC
  accept/gate.cpp
  accept/rule_file.cpp
  accept/rules.cpp
  align/alignment.cpp
  align/match_nodes.cpp
  align/neighbours.cpp
  align/sequence.cpp
  compare.cpp
  conclude.cpp
  distance.cpp
  doubts.cpp
  exact_figures.cpp
  judge/allowance.cpp
  judge/arguments.cpp
  judge/blame.cpp
  judge/cause_tracker.cpp
  judge/causes.cpp
  judge/coverage.cpp
  judge/describe.cpp
  judge/elementwise_models.cpp
  judge/flip_models.cpp
  judge/judge.cpp
  judge/models.cpp
  judge/noise.cpp
  judge/normalising_models.cpp
  judge/propagation.cpp
  judge/region.cpp
  judge/statistics.cpp
  judge/summing_models.cpp
  load/graph.cpp
  load/operator_table.cpp
  load/samples.cpp
  load/vocabulary.cpp
  load/windows.cpp
  parts.cpp
  replicas.cpp
  report/advice.cpp
  report/escaping.cpp
  report/html/overview.cpp
  report/html/page.cpp
  report/html/page_data.cpp
  report/json.cpp
  report/junit.cpp
  report/markdown.cpp
  report/text.cpp
  report/wording.cpp
  result.cpp
)
add_subdirectory(report/html)
# Results are built with designated initialisers that leave the other members at their defaults.
target_compile_options(numtrace_analyzer PUBLIC -Wno-missing-field-initializers)
target_include_directories(numtrace_analyzer SYSTEM PRIVATE ${TOML_INCLUDE_DIR})
target_link_libraries(numtrace_analyzer
  PUBLIC numtrace_trace $<IF:$<BOOL:${NUMTRACE_STATIC}>,fmt::fmt-header-only,fmt::fmt>
  PRIVATE nlohmann_json::nlohmann_json Threads::Threads
)
# Its many small files share the same heavy headers.
set_target_properties(numtrace_analyzer PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
