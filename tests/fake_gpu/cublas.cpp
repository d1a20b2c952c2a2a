// cuBLAS, as far as PyTorch's products call it. It only launches; the values come from the
// operator. Arguments that are not looked at are left out, which C's calling convention allows.

#include "tests/cuda/stand_in/services.h"

namespace {

// PyTorch has a handle for each thread.
thread_local CUstream stream_of_handle = nullptr;

}  // namespace

#define CREATES(name)            \
  int name(void** handle) {      \
    *handle = &stream_of_handle; \
    return 0;                    \
  }
#define SUCCEEDS(name) \
  int name() { return 0; }
#define LAUNCHES(name) \
  int name() { return stand_in::launch_opaque_kernel("stand_in_" #name, stream_of_handle); }

extern "C" {

CREATES(cublasCreate_v2)
CREATES(cublasLtCreate)
CREATES(cublasLtMatmulDescCreate)
CREATES(cublasLtMatmulPreferenceCreate)
CREATES(cublasLtMatrixLayoutCreate)

SUCCEEDS(cublasDestroy_v2)
SUCCEEDS(cublasGetMathMode)
SUCCEEDS(cublasGetPointerMode_v2)
SUCCEEDS(cublasSetMathMode)
SUCCEEDS(cublasSetPointerMode_v2)
SUCCEEDS(cublasSetWorkspace_v2)
SUCCEEDS(cublasLtMatmulDescDestroy)
SUCCEEDS(cublasLtMatmulDescSetAttribute)
SUCCEEDS(cublasLtMatmulPreferenceDestroy)
SUCCEEDS(cublasLtMatmulPreferenceSetAttribute)
SUCCEEDS(cublasLtMatrixLayoutDestroy)
SUCCEEDS(cublasLtMatrixLayoutSetAttribute)

LAUNCHES(cublasDdot_v2)
LAUNCHES(cublasDgemm_v2)
LAUNCHES(cublasDgemmStridedBatched)
LAUNCHES(cublasDgemv_v2)
LAUNCHES(cublasDotEx)
LAUNCHES(cublasGemmEx)
LAUNCHES(cublasGemmStridedBatchedEx)
LAUNCHES(cublasSdot_v2)
LAUNCHES(cublasSgemm_v2)
LAUNCHES(cublasSgemmEx)
LAUNCHES(cublasSgemmStridedBatched)
LAUNCHES(cublasSgemv_v2)

int cublasSetStream_v2(void* /*handle*/, CUstream stream) {
  stream_of_handle = stream;
  return 0;
}

using Unused = void*;

int cublasLtMatmulAlgoGetHeuristic(Unused, Unused, Unused, Unused, Unused, Unused, Unused, Unused,
                                   Unused, int* algorithms_found) {
  *algorithms_found = 1;
  return 0;
}

int cublasLtMatmul(Unused, Unused, Unused, Unused, Unused, Unused, Unused, Unused, Unused, Unused,
                   Unused, Unused, Unused, Unused, Unused, CUstream stream) {
  return stand_in::launch_opaque_kernel("stand_in_cublasLtMatmul", stream);
}
}
