# Packages carry every library but glibc's. Those that are not linked statically go into
# libexec/numtrace, as the component "bundled", which a plain install leaves out.

if(NUMTRACE_STATIC)
  target_link_options(numtrace_cli PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed)
endif()

# Unlike a RUNPATH, an RPATH also serves the bundled libraries' own needs, and comes before the
# LD_LIBRARY_PATH of a traced job, whose HDF5 may be another.
# It is the same in the build tree, where CMake would otherwise pad it with empty entries, and
# those mean the current folder.
set_target_properties(numtrace_cli PROPERTIES
  INSTALL_RPATH "$ORIGIN/../libexec/numtrace" BUILD_WITH_INSTALL_RPATH ON)
if(NOT SKBUILD)
  set_target_properties(numtrace_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
target_link_options(numtrace_cli PRIVATE LINKER:--disable-new-dtags)

cmake_path(GET DEFLATE_LIBRARY PARENT_PATH library_folder)
install(RUNTIME_DEPENDENCY_SET command_libraries
  DIRECTORIES ${library_folder}
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|util)\\.so"
  LIBRARY DESTINATION libexec/numtrace COMPONENT bundled EXCLUDE_FROM_ALL)

# `pip install --target` drops a wheel's lib/.
if(SKBUILD)
  install(TARGETS numtrace_library DESTINATION libexec)
endif()

set(NUMTRACE_NOTICES "" CACHE PATH "A folder of the linked libraries' licences, for packages")
if(NUMTRACE_NOTICES)
  install(DIRECTORY ${NUMTRACE_NOTICES}/ DESTINATION share/doc/numtrace/licenses)
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME numtrace-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_INSTALL_CMAKE_PROJECTS
  ${PROJECT_BINARY_DIR} numtrace Unspecified / ${PROJECT_BINARY_DIR} numtrace bundled /)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
