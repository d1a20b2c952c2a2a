add_subdirectory(run)
add_subdirectory(recorder)
add_subdirectory(torch)
add_subdirectory(api)
add_subdirectory(cuda)

add_library(numtrace_library SHARED entry.cpp)
target_link_libraries(numtrace_library PRIVATE numtrace_api numtrace_cuda numtrace_torch)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# A preloaded libstdc++ would take the place of the newer one that the program brings along.
target_link_options(numtrace_library PRIVATE
  -static-libstdc++
  -static-libgcc
  LINKER:--version-script=${exports}
  LINKER:--gc-sections,--as-needed,--no-undefined,-z,nodelete
)
set_target_properties(numtrace_library PROPERTIES OUTPUT_NAME numtrace LINK_DEPENDS ${exports})
install(TARGETS numtrace_library DESTINATION lib)
