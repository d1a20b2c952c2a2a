add_library(numtrace_api STATIC
  build_facts.cpp
  compiler_flags.cpp
  marks.cpp
  operands.cpp
)
target_compile_definitions(numtrace_api PUBLIC NUMTRACE_DISABLE)
target_link_libraries(numtrace_api PUBLIC numtrace_recorder ${CMAKE_DL_LIBS})

configure_file(numtrace.h ${PROJECT_BINARY_DIR}/include/numtrace.h COPYONLY)
install(FILES numtrace.h DESTINATION include)
