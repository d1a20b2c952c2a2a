#pragma once

// The state behind the stand-in driver. It checks numtrace's logic against the rules that NVIDIA
// documents, and says nothing of how a real driver behaves. It ends the process when a rule is
// broken, and is as unhelpful as the rules allow: work runs late, and streams in random order.
//
// STAND_IN holds switches, separated by commas:
//   at_once            work runs when it is queued, as PyTorch's CPU tensors need; results are late
//   hold_results       results reach the host only when the program synchronises
//   callback_launches  CUDA calls other than queries are allowed in CUPTI's callbacks
//   no_symbols         CUPTI gives no kernel names
//   cupti_taken        another tool has subscribed
//   no_memory          the injected library's allocations fail

#include <cuda.h>

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace stand_in {

inline constexpr int kViolationStatus = 86;
[[noreturn]] void violation(const std::string& rule);
bool is_switched_on(std::string_view name);

using Work = std::function<bool()>;  // False while it is blocked.

struct Graph {
  std::vector<Work> nodes;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
};

struct Stream {
  std::deque<Work> queue;
  std::shared_ptr<Graph> capture;
  bool blocking = false;
  bool injected = false;  // Created by the injected library.
};

struct Event {
  std::shared_ptr<bool> reached;
  std::shared_ptr<Graph> capture;
};

struct Kernel {
  std::string symbol;
  std::vector<size_t> parameter_sizes;
  std::function<bool(const char* arguments, unsigned blocks, unsigned threads)> run;
  bool loaded = true;
  bool is_library_kernel = false;  // A CUkernel rather than a CUfunction.
  uint64_t context_id = 0;

  // Parameters of eight bytes or more are aligned to eight.
  [[nodiscard]] size_t offset(size_t index) const;
};

// Returns a kernel without a symbol if there is none of that name.
Kernel program_kernel(const std::string& symbol);
Kernel fingerprint_kernel(const std::string& symbol);
void publish_results();

class Machine {
 public:
  static Machine& get();

  Stream& stream(CUstream handle);
  void submit(CUstream handle, Work work);
  // Runs whatever is not blocked.
  void run();
  // Of one stream, or of all with `handle` unset.
  CUresult synchronize(const CUstream* handle);
  // For loading, allocating and freeing, which may wait for the whole device.
  void require_quiet(const std::string& call);

  CUdeviceptr allocate(size_t bytes);
  void release(CUdeviceptr address);
  void end_context();

  std::mutex mutex;
  std::mt19937 random{1};
  std::chrono::steady_clock::time_point last_call;
  std::deque<Stream> streams{1};  // The first is the legacy stream.
  std::map<CUdeviceptr, size_t> allocations;
  uint64_t context_id = 1;
  bool context_active = false;
  CUresult sticky_error = CUDA_SUCCESS;
  bool collective_blocked = false;
  bool peer_arrived = false;
};

inline thread_local std::vector<CUcontext> context_stack;
inline thread_local CUstreamCaptureMode thread_capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

// There is one device, with its primary context.
inline CUcontext the_context() { return reinterpret_cast<CUcontext>(&Machine::get()); }

inline void* host_pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

}  // namespace stand_in
