# Finds what the GPU side needs at build time, and sets NUMTRACE_HAVE_CUDA. That is only nvcc and
# headers: CMake's own CUDA support would ask for libraries that nothing here links.

option(NUMTRACE_CUDA "Build the GPU side if a CUDA toolkit is found" ON)
set(NUMTRACE_CUDA_ARCHITECTURES "70;75;80;90" CACHE STRING
  "GPUs to compile for, as far as nvcc knows them; later ones compile the first one's PTX")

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

execute_process(COMMAND ${NUMTRACE_NVCC} --list-gpu-code OUTPUT_VARIABLE known_gpus)
set(NUMTRACE_GPUS)
foreach(gpu IN LISTS NUMTRACE_CUDA_ARCHITECTURES)
  if(known_gpus MATCHES "sm_${gpu}\n")
    list(APPEND NUMTRACE_GPUS ${gpu})
  endif()
endforeach()
if(NOT NUMTRACE_GPUS)
  message(FATAL_ERROR "nvcc ${nvcc_version} knows none of NUMTRACE_CUDA_ARCHITECTURES")
endif()

set(NUMTRACE_HAVE_CUDA ON)
list(JOIN NUMTRACE_GPUS ", " gpu_names)
message(STATUS "GPU side: nvcc ${nvcc_version}, for sm ${gpu_names}")
