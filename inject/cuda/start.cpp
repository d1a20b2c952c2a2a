#include "inject/cuda/start.h"

#include <dlfcn.h>
#include <pthread.h>

#include <cstdlib>
#include <filesystem>

#include "inject/cuda/launch_observer.h"
#include "inject/cuda/tensor_reader.h"
#include "inject/recorder/containment.h"
#include "inject/symbol.h"

namespace numtrace::cuda {
namespace {

// Leaked: callbacks and results may come while the process exits.
struct GpuSide {
  Session session;
  TensorReader reader{session};
  LaunchObserver observer{session};
  std::once_flag subscribed;
};
GpuSide* gpu_side = nullptr;

// Also in a forked child, which has none of the parent's threads and none of its pinned memory,
// but may start CUDA itself if the parent had not.
void start_afresh() {
  gpu_side = new GpuSide;
  set_device_reader(&gpu_side->reader);
}

void name_ourselves_in(const char* variable) {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&start_afresh), &library) == 0) return;
  std::error_code ignored;
  const auto path = std::filesystem::absolute(library.dli_fname, ignored);
  // The C library's: bash has its own, which is not ready before main().
  decltype(&setenv) set = nullptr;
  if (find_symbol(RTLD_NEXT, "setenv", set)) set(variable, path.c_str(), /*overwrite=*/0);
}

}  // namespace

void install() {
  start_afresh();
  pthread_atfork(nullptr, nullptr, start_afresh);
  name_ourselves_in("CUDA_INJECTION64_PATH");
  name_ourselves_in("NVTX_INJECTION64_PATH");
}

void observe_launches() {
  std::call_once(gpu_side->subscribed, [] {
    const std::string failure = subscribe(gpu_side->observer);
    gpu_side->reader.set_blindness(failure);
    // Without PyTorch nothing else would tell why there is no trace.
    if (!failure.empty()) warn("GPU launches will not be traced: " + failure);
  });
}

}  // namespace numtrace::cuda
