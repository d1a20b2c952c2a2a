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
#include "inject/recorder/containment.h"
#include "inject/run/run.h"
#include "inject/torch/adapter.h"

namespace {

[[gnu::constructor]] void on_library_load() { numtrace::contained(numtrace::watch_for_torch); }

}  // namespace

// The CUDA driver calls this from cuInit, having loaded CUDA_INJECTION64_PATH.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  numtrace::contained(numtrace::watch_for_torch);
  return 1;
}

// The children of multiprocessing leave this way, and must not be taken for crashed.
extern "C" [[gnu::visibility("default")]] void _exit(int status) {
  numtrace::note_exit_status(status);
  for (;;) syscall(SYS_exit_group, status);
}

// Programs built with numtrace.h look this up when they start.
extern "C" [[gnu::visibility("default")]] const numtrace_api_v1* numtrace_get_api_v1() {
  return &numtrace::api::functions_v1();
}
