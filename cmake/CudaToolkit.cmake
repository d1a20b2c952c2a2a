# Finds what the GPU side needs at build time, and sets NUMTRACE_HAVE_CUDA. That is only nvcc and
# headers: CMake's own CUDA support would ask for libraries that nothing here links.

option(NUMTRACE_CUDA "Build the GPU side if a CUDA toolkit is found" ON)
set(NUMTRACE_CUDA_ARCHITECTURES "70;75;80;90;100;120" CACHE STRING
  "GPUs to compile for, as far as nvcc knows them; later ones compile the first one's PTX")
set(NUMTRACE_BLACKWELL_NVCC "" CACHE FILEPATH
  "An nvcc of 12.8 or later for sm_100 and up, where NUMTRACE_NVCC is older")

set(NUMTRACE_HAVE_CUDA OFF)
set(cpu_only "numtrace will trace CPU tensors only")
if(NOT NUMTRACE_CUDA)
  message(NOTICE "NUMTRACE_CUDA is off: ${cpu_only}")
  return()
endif()

find_program(NUMTRACE_NVCC nvcc HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(NOT NUMTRACE_NVCC)
  message(NOTICE "No CUDA toolkit (nvcc) was found: ${cpu_only}")
  return()
endif()

execute_process(COMMAND ${NUMTRACE_NVCC} --version OUTPUT_VARIABLE nvcc_banner)
string(REGEX MATCH "release ([0-9.]+)" nvcc_banner "${nvcc_banner}")
set(nvcc_version "${CMAKE_MATCH_1}")
if(NOT nvcc_version VERSION_GREATER_EQUAL 12.4)
  message(NOTICE "${NUMTRACE_NVCC} is older than 12.4: ${cpu_only}")
  return()
endif()

get_filename_component(cuda_root ${NUMTRACE_NVCC} REALPATH)
get_filename_component(cuda_root ${cuda_root}/../.. ABSOLUTE)
file(GLOB cuda_hints ${cuda_root}/include ${cuda_root}/targets/*/include
  ${cuda_root}/extras/CUPTI/include)
set(NUMTRACE_CUDA_INCLUDES)
foreach(header cuda.h cupti.h nvtx3/nvToolsExt.h)
  string(MAKE_C_IDENTIFIER NUMTRACE_DIR_OF_${header} variable)
  find_path(${variable} ${header} HINTS ${cuda_hints})
  if(NOT ${variable})
    message(NOTICE "The CUDA toolkit lacks ${header}: ${cpu_only}")
    return()
  endif()
  list(APPEND NUMTRACE_CUDA_INCLUDES ${${variable}})
endforeach()

# Those of NUMTRACE_CUDA_ARCHITECTURES that match `pattern` and that this nvcc knows.
function(numtrace_known_gpus result nvcc pattern)
  execute_process(COMMAND ${nvcc} --list-gpu-code OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
  set(gpus)
  foreach(gpu IN LISTS NUMTRACE_CUDA_ARCHITECTURES)
    if(gpu MATCHES ${pattern} AND known MATCHES "sm_${gpu}\n")
      list(APPEND gpus ${gpu})
    endif()
  endforeach()
  set(${result} ${gpus} PARENT_SCOPE)
endfunction()

# Blackwell has an image of its own, since a 12.4 driver must never be given a later nvcc's.
set(blackwell_nvcc ${NUMTRACE_NVCC})
if(NUMTRACE_BLACKWELL_NVCC)
  set(blackwell_nvcc ${NUMTRACE_BLACKWELL_NVCC})
endif()
numtrace_known_gpus(NUMTRACE_GPUS ${NUMTRACE_NVCC} "^..$")
numtrace_known_gpus(NUMTRACE_BLACKWELL_GPUS ${blackwell_nvcc} "^...$")
if(NOT NUMTRACE_GPUS)
  set(NUMTRACE_GPUS ${NUMTRACE_BLACKWELL_GPUS})
  set(NUMTRACE_BLACKWELL_GPUS)
endif()
if(NOT NUMTRACE_GPUS)
  message(FATAL_ERROR "nvcc ${nvcc_version} knows none of NUMTRACE_CUDA_ARCHITECTURES")
endif()

set(NUMTRACE_HAVE_CUDA ON)
string(JOIN ", " gpu_names ${NUMTRACE_GPUS} ${NUMTRACE_BLACKWELL_GPUS})
message(STATUS "GPU side: nvcc ${nvcc_version}, for sm ${gpu_names}")
