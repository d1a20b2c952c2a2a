#pragma once

// A libcudart that forwards to the stand-in driver. NVIDIA's needs private tables of the real one.

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "tests/cuda/stand_in/services.h"

namespace fake_gpu {

inline thread_local int current_device = 0;
inline thread_local cudaError_t last_error = cudaSuccess;

// The runtime and the driver number their errors alike.
inline cudaError_t note(CUresult result) {
  const auto error = static_cast<cudaError_t>(result);
  if (error != cudaSuccess && error != cudaErrorNotReady) last_error = error;
  return error;
}

// The first call that needs a context gives its thread the device's primary one.
inline void bind_context() {
  cuInit(0);
  CUcontext context = nullptr;
  if (cuCtxGetCurrent(&context) != CUDA_SUCCESS || context != nullptr) return;
  cuDevicePrimaryCtxRetain(&context, current_device);
  cuCtxSetCurrent(context);
}

}  // namespace fake_gpu

#define WITH_DRIVER(call) (cuInit(0), fake_gpu::note(call))
#define IN_CONTEXT(call) (fake_gpu::bind_context(), fake_gpu::note(call))
