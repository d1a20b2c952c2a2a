#pragma once

#include <cuda.h>

#include <cstddef>

namespace numtrace::cuda {

// Zeroed host memory that the current context can reach. It is our own mapping rather than the
// driver's, so that it outlives the context; and it is never unmapped, because a kernel may still
// write to it.
struct Pinned {
  char* host = nullptr;
  CUdeviceptr device = 0;
};

// Throws DeviceError.
Pinned pin_memory(size_t bytes);

}  // namespace numtrace::cuda
