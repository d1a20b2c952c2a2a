// Linked into a copy of the library, so that real PyTorch drives the GPU side without a GPU.

#include <dlfcn.h>

#include "inject/symbol.h"
#include "inject/torch/abi.h"

using numtrace::torch::library;
using numtrace::torch::TensorPointer;

namespace {

int (*real_device_type)(const TensorPointer*, int32_t*) = nullptr;
void** (*current_stream)() = nullptr;

int device_type(const TensorPointer* tensor, int32_t* type) {
  const int failed = real_device_type(tensor, type);
  if (*type == numtrace::torch::kCpuDevice) *type = numtrace::torch::kCudaDevice;
  return failed;
}

}  // namespace

// The linker sends calls of install_callbacks() here.
extern "C" void __real__ZN8numtrace5torch17install_callbacksEv();
extern "C" void __wrap__ZN8numtrace5torch17install_callbacksEv() {
  numtrace::find_symbol(dlopen("libcuda.so.1", RTLD_LAZY), "stand_in_current_stream",
                        current_stream);
  real_device_type = library.get_device_type;
  library.get_device_type = device_type;
  library.get_device_index = [](const TensorPointer*, int32_t* index) { return *index = 0; };
  library.current_cuda_stream = [](int32_t, void** stream) {
    *stream = *current_stream();
    return 0;
  };
  __real__ZN8numtrace5torch17install_callbacksEv();
}
