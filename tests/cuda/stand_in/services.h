#pragma once

// What the libraries of tests/fake_gpu ask of the stand-in driver beyond the CUDA API. They may be
// built for the old ABI of std::string, so none appears here.

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <string_view>

namespace stand_in {

inline constexpr int kViolationStatus = 86;
// Ends the process.
[[noreturn]] void violation(std::string_view rule);

int device_count();

using Work = std::function<bool()>;  // False while it is blocked.

// These queue work in stream order. CUPTI hears only of the collective, as a kernel.
void submit(CUstream stream, Work work);
void submit_collective(const char* symbol, CUstream stream, Work work);

// Kernels that exist only as machine code cannot be run. A thread may launch them during a dry run,
// whose owner then supplies the values. They are reported to CUPTI and dropped, and so are memsets
// and copies within the device.
class DryRun {
 public:
  DryRun();
  ~DryRun();
  DryRun(const DryRun&) = delete;
  DryRun& operator=(const DryRun&) = delete;

  static DryRun* current();

  bool dropped_work = false;
  bool needs_results = false;  // A copy to the host was refused, since it followed dropped work.

 private:
  DryRun* outer_;
};

CUfunction opaque_kernel(const char* symbol);
CUresult launch_opaque_kernel(const char* symbol, CUstream stream);

struct Capture {
  uint64_t id = 0;  // 0 if the stream is not being captured.
  CUgraph graph = nullptr;
};
Capture capture_of(CUstream stream);

}  // namespace stand_in
