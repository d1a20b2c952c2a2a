#include "inject/cuda/start.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "inject/cuda/launch_observer.h"
#include "inject/cuda/tensor_reader.h"
#include "inject/recorder/containment.h"
#include "inject/recorder/per_process.h"
#include "inject/symbol.h"

namespace numtrace::cuda {
namespace {

// A forked child has none of the parent's threads and none of its pinned memory, but may start
// CUDA itself if the parent had not.
struct GpuSide {
  GpuSide() { set_device_reader(&reader); }

  Session session;
  TensorReader reader{session};
  LaunchObserver observer{session};
  std::once_flag subscribed;
};

void name_ourselves_in(const char* variable) {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&install), &library) == 0) return;
  std::error_code ignored;
  const auto path = std::filesystem::absolute(library.dli_fname, ignored);
  // The C library's: bash has its own, which is not ready before main().
  decltype(&setenv) set = nullptr;
  if (find_symbol(RTLD_NEXT, "setenv", set)) set(variable, path.c_str(), /*overwrite=*/0);
}

}  // namespace

void install() {
  PerProcess<GpuSide>::get();
  name_ourselves_in("CUDA_INJECTION64_PATH");
  name_ourselves_in("NVTX_INJECTION64_PATH");
}

void observe_launches() {
  GpuSide& gpu_side = PerProcess<GpuSide>::get();
  std::call_once(gpu_side.subscribed, [&] {
    const std::string failure = subscribe(gpu_side.observer);
    gpu_side.reader.set_no_launches_reason(failure);
    // Without PyTorch nothing else would tell why there is no trace.
    if (!failure.empty()) warn("GPU launches will not be traced: " + failure);
  });
}

}  // namespace numtrace::cuda
