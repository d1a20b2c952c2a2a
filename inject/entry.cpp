// The ways into libnumtrace.so, and the rules for everything behind them. We are a guest:
//
// - Change no result, no choice of kernel and nothing that torch.compile generates.
// - Do nothing in programs that do no tensor work, and never write to standard output.
// - Need only glibc, and export only the entry points.
// - Let no exception out. On failure, warn once, mark the trace and let the program go on.
// - Destroy nothing at exit, when other threads may still be recording.

#include <sys/syscall.h>
#include <unistd.h>

#include "inject/api/marks.h"
#include "inject/cuda/start.h"
#include "inject/recorder/containment.h"
#include "inject/run/block.h"
#include "inject/run/library_path.h"
#include "inject/run/own_launch.h"
#include "inject/run/run.h"
#include "inject/torch/adapter.h"

namespace {

[[gnu::constructor]] void on_library_load() {
  numtrace::contained(numtrace::library_path);
  if (numtrace::records_only_blocks()) {
    numtrace::contained(numtrace::cuda::install_for_blocks);
    return;
  }
  numtrace::contained(numtrace::refuse_unconfined_rerun);
  numtrace::finish_launch_at_exit();
  numtrace::contained(numtrace::cuda::install);
  numtrace::contained(numtrace::torch::watch_for_import);
}

}  // namespace

// The CUDA driver calls this from cuInit, having loaded CUDA_INJECTION64_PATH.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  numtrace::contained(numtrace::torch::watch_for_import);
  numtrace::contained(numtrace::cuda::observe_launches);
  return 1;
}

// Each library that uses NVTX calls this, having loaded NVTX_INJECTION64_PATH.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(
    const void* (*get_export_table)(unsigned id)) {
  return numtrace::cuda::attach_to_nvtx(get_export_table) ? 1 : 0;
}

// The children of multiprocessing end with _exit, which runs no exit handler. Without a note of
// their status they would count as crashed.
extern "C" [[gnu::visibility("default")]] void _exit(int status) {
  numtrace::note_exit_status(status);
  for (;;) syscall(SYS_exit_group, status);
}

// The Python package calls this with the GIL, having loaded the library to record blocks.
extern "C" [[gnu::visibility("default")]] void numtrace_start_python() {
  numtrace::contained(numtrace::torch::start_at_once);
}

// Programs built with numtrace.h look this up when they start.
extern "C" [[gnu::visibility("default")]] const numtrace_api_v1* numtrace_get_api_v1() {
  return &numtrace::api::functions_v1();
}
