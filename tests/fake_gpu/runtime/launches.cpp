// The runtime's calls for kernels, and those that nvcc's host stubs make (crt/host_runtime.h).

#include <tuple>
#include <unordered_map>
#include <vector>

#include "tests/fake_gpu/runtime/runtime.h"

using namespace fake_gpu;

namespace {

// Libraries register their kernels while they are loaded, so this cannot be a global.
std::unordered_map<const void*, const char*>& symbols_of_stubs() {
  static auto& symbols = *new std::unordered_map<const void*, const char*>;
  return symbols;
}

CUfunction function_of(const void* stub) {
  return stand_in::opaque_kernel(symbols_of_stubs().at(stub));
}

// Between <<<...>>> and the stub that it calls.
thread_local std::vector<std::tuple<dim3, dim3, size_t, cudaStream_t>> configurations;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

void** __cudaRegisterFatBinary(void* image) { return static_cast<void**>(image); }
void __cudaRegisterFatBinaryEnd(void** /*image*/) {}
void __cudaUnregisterFatBinary(void** /*image*/) {}
void __cudaRegisterVar() {}
char __cudaInitModule(void** /*image*/) { return 1; }

void __cudaRegisterFunction(void** /*image*/, const void* stub, char* /*code*/,
                            const char* symbol) {
  symbols_of_stubs()[stub] = symbol;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  configurations.emplace_back(grid, block, shared, stream);
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared,
                                       cudaStream_t* stream) {
  std::tie(*grid, *block, *shared, *stream) = configurations.back();
  configurations.pop_back();
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments,
                             size_t shared, cudaStream_t stream) {
  return IN_CONTEXT(cuLaunchKernel(function_of(stub), grid.x, grid.y, grid.z, block.x, block.y,
                                   block.z, shared, stream, arguments, nullptr));
}

// From CUDA 13 on, stubs launch a handle. The stub itself serves as that.
cudaError_t __cudaGetKernel(const void** handle, const void* stub) {
  *handle = stub;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* handle, dim3 grid, dim3 block, void** arguments,
                               size_t shared, cudaStream_t stream) {
  return cudaLaunchKernel(handle, grid, block, arguments, shared, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* given, const void* stub,
                                void** arguments) {
  const dim3 grid = given->gridDim;
  const dim3 block = given->blockDim;
  const auto shared = static_cast<unsigned>(given->dynamicSmemBytes);
  const CUlaunchConfig config{grid.x,  grid.y, grid.z,        block.x, block.y,
                              block.z, shared, given->stream, nullptr, 0};
  return IN_CONTEXT(cuLaunchKernelEx(&config, function_of(stub), arguments, nullptr));
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*stub*/) {
  *attributes = {};
  attributes->maxThreadsPerBlock = 1024;
  attributes->numRegs = 32;
  attributes->ptxVersion = attributes->binaryVersion = 80;
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* stub, cudaFuncAttribute attribute, int value) {
  return IN_CONTEXT(
      cuFuncSetAttribute(function_of(stub), static_cast<CUfunction_attribute>(attribute), value));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int* blocks, const void* /*stub*/, int /*threads*/, size_t /*shared*/, unsigned /*flags*/) {
  *blocks = 2;
  return cudaSuccess;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
