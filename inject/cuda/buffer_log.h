#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "inject/cuda/standalone_launch.h"

namespace numtrace::cuda {

// A launch in a program without PyTorch, and the buffers that are read before and after it.
struct BufferLaunch {
  struct Buffer {
    Operand operand;
    bool read_only = false;
    std::optional<BandedFingerprint> before;
    std::optional<BandedFingerprint> after;
    uint32_t site_before = kNone;  // In a graph.
    uint32_t site_after = kNone;
  };

  OpEvent event;
  std::vector<Buffer> buffers;
  uint32_t awaited = 0;
};

// Writes launches to the recorder in order, each once its fingerprints have arrived, since only
// they tell which buffers it wrote. It calls no CUDA.
class BufferLog {
 public:
  // Receives a buffer's fingerprint from before (Role::input) or after the launch. Make all of a
  // launch's deliveries before appending it.
  Delivery delivery(const std::shared_ptr<BufferLaunch>& launch, size_t buffer, Role role);
  void append(std::shared_ptr<BufferLaunch> launch);

 private:
  void write_finished();
  void write(BufferLaunch& launch, Recorder& recorder);

  std::mutex mutex_;
  std::deque<std::shared_ptr<BufferLaunch>> launches_;
  // By kernel and argument. Writing the same bits again must not turn an output into an input.
  std::set<std::tuple<StringId, StringId, uint32_t>> written_;
};

}  // namespace numtrace::cuda
