add_subdirectory(run)
add_subdirectory(recorder)
add_subdirectory(torch)
add_subdirectory(api)

add_library(numtrace_library SHARED entry.cpp)
target_link_libraries(numtrace_library PRIVATE numtrace_api numtrace_torch)
# A preloaded libstdc++ would take the place of the newer one that the program brings along.
target_link_options(numtrace_library PRIVATE
  -static-libstdc++
  -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--gc-sections,--as-needed,--no-undefined,-z,nodelete
)
set_target_properties(numtrace_library PROPERTIES
  OUTPUT_NAME numtrace
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
)
install(TARGETS numtrace_library DESTINATION lib)
