// The runtime's calls for devices, versions and errors.

#include <dlfcn.h>

#include <string>
#include <utility>

#include "tests/fake_gpu/runtime/runtime.h"

using namespace fake_gpu;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }

const char* cudaGetErrorString(cudaError_t error) {
  thread_local std::string text;
  text = "error " + std::to_string(error) + " of the stand-in GPU";
  return text.c_str();
}

const char* cudaGetErrorName(cudaError_t error) { return cudaGetErrorString(error); }

cudaError_t cudaDriverGetVersion(int* version) { return WITH_DRIVER(cuDriverGetVersion(version)); }

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) { return WITH_DRIVER(cuDeviceGetCount(count)); }
cudaError_t cudaGetDevice(int* device) { return WITH_DRIVER(cuDeviceGet(device, current_device)); }

cudaError_t cudaSetDevice(int device) {
  const cudaError_t error = WITH_DRIVER(cuDeviceGet(&current_device, device));
  bind_context();
  return error;
}

cudaError_t cudaDeviceSynchronize() { return IN_CONTEXT(cuCtxSynchronize()); }

cudaError_t cudaDeviceCanAccessPeer(int* can_access, int /*device*/, int /*peer*/) {
  *can_access = 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  *greatest = -5;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return WITH_DRIVER(
      cuDeviceGetAttribute(value, static_cast<CUdevice_attribute>(attribute), device));
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  const auto ask = [device](cudaDeviceAttr attribute) {
    int value = 0;
    cudaDeviceGetAttribute(&value, attribute, device);
    return value;
  };
  cudaDeviceProp& p = *properties = {};
  p.major = ask(cudaDevAttrComputeCapabilityMajor);
  p.multiProcessorCount = ask(cudaDevAttrMultiProcessorCount);
  p.warpSize = ask(cudaDevAttrWarpSize);
  p.maxThreadsPerBlock = ask(cudaDevAttrMaxThreadsPerBlock);
  p.maxThreadsPerMultiProcessor = ask(cudaDevAttrMaxThreadsPerMultiProcessor);
  p.maxBlocksPerMultiProcessor = ask(cudaDevAttrMaxBlocksPerMultiprocessor);
  for (int axis = 0; axis < 3; ++axis) {
    p.maxThreadsDim[axis] = ask(static_cast<cudaDeviceAttr>(cudaDevAttrMaxBlockDimX + axis));
    p.maxGridSize[axis] = ask(static_cast<cudaDeviceAttr>(cudaDevAttrMaxGridDimX + axis));
  }
  p.regsPerBlock = ask(cudaDevAttrMaxRegistersPerBlock);
  p.regsPerMultiprocessor = ask(cudaDevAttrMaxRegistersPerMultiprocessor);
  p.sharedMemPerBlock = ask(cudaDevAttrMaxSharedMemoryPerBlock);
  p.sharedMemPerBlockOptin = ask(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  p.sharedMemPerMultiprocessor = ask(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  p.l2CacheSize = ask(cudaDevAttrL2CacheSize);
  p.unifiedAddressing = ask(cudaDevAttrUnifiedAddressing);
  size_t free = 0;
  cudaMemGetInfo(&free, &p.totalGlobalMem);
  return WITH_DRIVER(cuDeviceGetName(p.name, sizeof p.name, device));
}

// Of the functions that are asked for, those with a second version are wanted in that one.
extern "C" cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function,
                                                        unsigned /*version*/,
                                                        unsigned long long /*flags*/,
                                                        cudaDriverEntryPointQueryResult* status) {
  cuInit(0);
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  *function = dlsym(driver, (name + std::string("_v2")).c_str());
  if (*function == nullptr) *function = dlsym(driver, name);
  if (status != nullptr) {
    *status =
        *function != nullptr ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  }
  return cudaSuccess;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
