# Gives a library each of the named functions that its sources do not define. Such a function
# prints its name and returns `error`, so a program that imports it still loads.
function(stand_in_add_missing_functions target error)
  set(names ${ARGN})
  list(REMOVE_DUPLICATES names)
  list(TRANSFORM names REPLACE "(.+)" "MISSING(\\1)\n")
  list(JOIN names "" definitions)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${target}_missing.c)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <stdio.h>
#define MISSING(name) __attribute__((weak)) int name(void) { \
  fputs("stand-in GPU: " #name " is missing\n", stderr); return @error@; }
@definitions@]])
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS -O0)
endfunction()
