#include "inject/cuda/pinned.h"

#include <sys/mman.h>

#include "inject/cuda/driver.h"

namespace numtrace::cuda {

Pinned pin_memory(size_t bytes) {
  void* host = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (host == MAP_FAILED) throw DeviceError("there is no host memory for results from the GPU");
  // After a fork, a copy on write would give us other pages than the GPU writes to.
  madvise(host, bytes, MADV_DONTFORK);
  const CUresult registered = driver().host_register(host, bytes, CU_MEMHOSTREGISTER_DEVICEMAP);
  if (registered != CUDA_SUCCESS) munmap(host, bytes);
  check(registered, "pinning host memory");
  Pinned pinned{static_cast<char*>(host)};
  check(driver().host_get_device_pointer(&pinned.device, host, 0), "mapping host memory");
  return pinned;
}

}  // namespace numtrace::cuda
