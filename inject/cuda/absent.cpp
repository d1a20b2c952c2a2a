// Stands for the GPU side in a build without a CUDA toolkit.

#include "inject/cuda/start.h"
#include "inject/run/run.h"

namespace numtrace::cuda {

void install() {}

void install_for_blocks() {}

void observe_launches() {
  warn("this libnumtrace.so was built without a CUDA toolkit, and traces CPU tensors only");
}

bool attach_to_nvtx(const void* (* /*get_export_table*/)(unsigned)) { return false; }

}  // namespace numtrace::cuda
