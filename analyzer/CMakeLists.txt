add_library(numtrace_analyzer STATIC
  accept/gate.cpp
  accept/rule_file.cpp
  accept/rules.cpp
  align/alignment.cpp
  align/content_rules.cpp
  align/neighbours.cpp
  align/node_matches.cpp
  align/node_rules.cpp
  align/term.cpp
  attribute/attribution.cpp
  attribute/cause_log.cpp
  attribute/circumstances.cpp
  attribute/coverage.cpp
  attribute/describe.cpp
  attribute/diagnosis.cpp
  attribute/lineage.cpp
  attribute/lone_results.cpp
  attribute/noise.cpp
  attribute/program_reads.cpp
  attribute/region.cpp
  attribute/spread.cpp
  attribute/unpaired.cpp
  compare.cpp
  conclude/conclude.cpp
  conclude/doubts.cpp
  conclude/repeats.cpp
  conclude/statistics.cpp
  conclude/tally.cpp
  correspond/outline.cpp
  correspond/plan.cpp
  distance.cpp
  exact_figures.cpp
  graph/build.cpp
  graph/graph.cpp
  graph/samples.cpp
  graph/vocabulary.cpp
  graph/windows.cpp
  judge/arguments.cpp
  judge/judge.cpp
  keys.cpp
  models/allowance.cpp
  models/elementwise_models.cpp
  models/flip_models.cpp
  models/models.cpp
  models/normalising_models.cpp
  models/propagation.cpp
  models/summing_models.cpp
  operators.cpp
  parts.cpp
  replicas.cpp
  report/advice.cpp
  report/doubt_wording.cpp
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
  sequence.cpp
)
add_subdirectory(report/html)
# Results are built with designated initialisers that leave the other members at their defaults.
target_compile_options(numtrace_analyzer PUBLIC -Wno-missing-field-initializers)
target_link_libraries(numtrace_analyzer
  PUBLIC numtrace_trace $<IF:$<BOOL:${NUMTRACE_STATIC}>,fmt::fmt-header-only,fmt::fmt>
  PRIVATE headers::toml nlohmann_json::nlohmann_json Threads::Threads
)
# Its many small files share the same heavy headers.
set_target_properties(numtrace_analyzer PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
