add_subdirectory(run)
add_subdirectory(recorder)
add_subdirectory(torch)
add_subdirectory(api)
add_subdirectory(cuda)

# The tests build a second copy, with more sources.
function(numtrace_add_injected_library name)
  set(folder ${PROJECT_SOURCE_DIR}/inject)
  add_library(${name} SHARED ${folder}/entry.cpp ${ARGN})
  target_link_libraries(${name} PRIVATE numtrace_api numtrace_cuda numtrace_torch)
  # A preloaded libstdc++ would take the place of the newer one that the program brings along.
  target_link_options(${name} PRIVATE
    -static-libstdc++
    -static-libgcc
    LINKER:--version-script=${folder}/exports.map
    LINKER:--gc-sections,--as-needed,--no-undefined,-z,nodelete
  )
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${folder}/exports.map)
endfunction()

numtrace_add_injected_library(numtrace_library)
set_target_properties(numtrace_library PROPERTIES OUTPUT_NAME numtrace)
install(TARGETS numtrace_library DESTINATION lib)
