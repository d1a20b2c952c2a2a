#pragma once

#include <memory>
#include <span>

#include "inject/cuda/buffer_log.h"

namespace numtrace::cuda {

// Fingerprints the buffers of launches in a program without PyTorch. It has to launch from
// CUPTI's callbacks, which NVIDIA does not support, so it is used only on request.
class BufferReader {
 public:
  explicit BufferReader(Session& session) : session_(session) {}

  // Each buffer runs from an argument's address to the next one's, or to its allocation's end.
  static std::vector<BufferLaunch::Buffer> buffers_of(Recorder& recorder,
                                                      std::span<const Pointee> pointees,
                                                      int device);

  // Before the kernel with Role::input, and after it with Role::output.
  void read(const std::shared_ptr<BufferLaunch>& launch, const ApiCall& call, Role role);
  // After any successful launch, also one without buffers.
  void record(const std::shared_ptr<BufferLaunch>& launch, const ApiCall& call);

 private:
  void replay(const BufferLaunch& captured, Replay& replay);

  Session& session_;
  BufferLog log_;
};

}  // namespace numtrace::cuda
