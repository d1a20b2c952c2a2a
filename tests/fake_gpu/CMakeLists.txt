# What PyTorch's CUDA build needs on top of the stand-in driver. It is a project of its own because
# it is compiled against one installation of PyTorch. scripts/fake-gpu builds and uses it.

cmake_minimum_required(VERSION 3.22)
project(fake_gpu LANGUAGES C CXX)

set(NUMTRACE_BUILD "" CACHE PATH "A build of numtrace that has the stand-in driver")
set(SITE_PACKAGES "" CACHE PATH "Where PyTorch and NVIDIA's wheels are installed")

get_filename_component(root ${PROJECT_SOURCE_DIR}/../.. ABSOLUTE)
include(${root}/tests/cuda/stand_in/MissingFunctions.cmake)
load_cache(${NUMTRACE_BUILD} READ_WITH_PREFIX "" NUMTRACE_DIR_OF_cuda_h)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_options(-Wall -Wextra)
include_directories(${root})
link_libraries(${NUMTRACE_BUILD}/tests/stand_in/libcuda.so.1)

# The wheels' headers give the layouts that PyTorch was built with. They lack the folder crt.
set(torch ${SITE_PACKAGES}/torch)
file(GLOB wheel_headers ${SITE_PACKAGES}/nvidia/*/include)
include_directories(SYSTEM ${wheel_headers} ${NUMTRACE_DIR_OF_cuda_h})

file(GLOB real_runtime ${SITE_PACKAGES}/nvidia/*/lib/libcudart.so.*)
string(REGEX MATCH "[0-9]+$" cuda_major "${real_runtime}")

file(GLOB torch_libraries ${torch}/lib/*.so*)
execute_process(COMMAND ${CMAKE_NM} --dynamic --undefined-only ${torch_libraries}
  OUTPUT_VARIABLE imports COMMAND_ERROR_IS_FATAL ANY)

# Takes the place of one of NVIDIA's libraries, whose functions begin with `prefix`.
function(add_replacement name prefix error)
  add_library(${name} SHARED ${ARGN})
  string(REGEX MATCHALL " ${prefix}[A-Z][A-Za-z0-9_]*" imported "${imports}")
  list(TRANSFORM imported STRIP)
  # The real libraries answer these without a GPU.
  list(FILTER imported EXCLUDE REGEX "^(nccl|cublas).*Get(ErrorString|StatusString|Version)")
  stand_in_add_missing_functions(${name} ${error} ${imported})
endfunction()

# These two have the real ones' names and symbol versions, so the real ones are never loaded.
add_replacement(cudart "_*cuda" 801
  runtime/devices.cpp runtime/launches.cpp runtime/memory.cpp runtime/streams.cpp)
add_replacement(cupti cupti 15 ${root}/tests/cuda/stand_in/cupti.cpp)
target_include_directories(cupti PRIVATE ${NUMTRACE_BUILD}/tests/cuda/stand_in)
set_target_properties(cudart cupti PROPERTIES
  SOVERSION ${cuda_major} LINK_OPTIONS LINKER:--default-symver)

# These are loaded ahead of the real ones, and their symbols match any version.
add_replacement(fake_cublas cublas 15 cublas.cpp)
add_replacement(fake_nccl nccl 3 nccl.cpp)

# One unit, since PyTorch's headers take most of the time.
add_library(fake_operators SHARED
  operators/compute.cpp operators/host_views.cpp operators/references.cpp operators/wrapper.cpp)
set_target_properties(fake_operators PROPERTIES UNITY_BUILD ON)
target_include_directories(fake_operators SYSTEM PRIVATE ${torch}/include)
# Before 2.9 the dispatcher has no public way to the kernel that it would call.
target_compile_options(fake_operators PRIVATE -fno-access-control)
file(STRINGS ${torch}/share/cmake/Torch/TorchConfig.cmake old_abi REGEX "USE_CXX11_ABI=0")
target_compile_definitions(fake_operators PRIVATE
  NDEBUG _GLIBCXX_USE_CXX11_ABI=$<NOT:$<BOOL:${old_abi}>>)
target_link_directories(fake_operators PRIVATE ${torch}/lib)
target_link_libraries(fake_operators PRIVATE torch_cpu c10 c10_cuda)
