if(NOT NUMTRACE_HAVE_CUDA)
  add_library(numtrace_cuda STATIC absent.cpp)
  target_link_libraries(numtrace_cuda PUBLIC numtrace_run)
  return()
endif()

# One PTX serves all targets: the kernel uses nothing that a later GPU added.
list(GET NUMTRACE_GPUS 0 oldest)
list(TRANSFORM NUMTRACE_GPUS PREPEND sm_ OUTPUT_VARIABLE codes)
list(JOIN codes , codes)
set(kernel ${PROJECT_SOURCE_DIR}/trace/fingerprint/kernel.cu)
set(image ${CMAKE_CURRENT_BINARY_DIR}/kernel.fatbin)
# A launch that needs more local memory than any before it makes the driver synchronise.
set(no_local_memory -Xptxas=--warn-on-local-memory-usage,--warn-on-spills)
if(NUMTRACE_TESTS)
  list(APPEND no_local_memory -Xptxas=--warning-as-error)
endif()
add_custom_command(OUTPUT ${image}
  COMMAND ${NUMTRACE_NVCC} -ccbin ${CMAKE_CXX_COMPILER} -std=c++20 -fatbin -I${PROJECT_SOURCE_DIR}
    -arch=compute_${oldest} -code=${codes},compute_${oldest} ${no_local_memory}
    -MD -MF ${image}.d -o ${image} ${kernel}
  DEPENDS ${kernel}
  DEPFILE ${image}.d
  COMMENT "Compiling the fingerprint kernel for ${codes}"
  VERBATIM)
set_source_files_properties(kernel_image.cpp PROPERTIES
  OBJECT_DEPENDS ${image} COMPILE_DEFINITIONS NUMTRACE_KERNEL_IMAGE="${image}"
  SKIP_UNITY_BUILD_INCLUSION ON)

add_library(numtrace_cuda STATIC
  allocations.cpp
  api_call.cpp
  buffer_log.cpp
  buffer_reader.cpp
  captured_operators.cpp
  captures.cpp
  contexts.cpp
  driver.cpp
  graph.cpp
  inbox.cpp
  kernel_image.cpp
  kernels.cpp
  launch_observer.cpp
  loose_launch.cpp
  nvtx.cpp
  pinned.cpp
  queue.cpp
  ring.cpp
  row_pool.cpp
  signature.cpp
  start.cpp
  subscription.cpp
  tensor_reader.cpp
  tensor_writer.cpp
)
target_include_directories(numtrace_cuda SYSTEM PUBLIC ${NUMTRACE_CUDA_INCLUDES})
target_link_libraries(numtrace_cuda PUBLIC numtrace_torch ${CMAKE_DL_LIBS})
