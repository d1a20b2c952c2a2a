#pragma once

#include <memory>
#include <string>

#include "inject/cuda/buffer_reader.h"
#include "inject/cuda/session.h"
#include "inject/cuda/subscription.h"

namespace numtrace::cuda {

// Records launches, and keeps the session's accounts of memory, graphs and contexts. Unless
// buffers were asked for, its only CUDA calls are queries about kernels and the current device.
class LaunchObserver final : public Observer {
 public:
  explicit LaunchObserver(Session& session) : session_(session), buffers_(session) {}

  void before(const ApiFunction& function, const ApiCall& call) override;
  void after(const ApiFunction& function, const ApiCall& call, CUresult result) override;
  void context_ending(CUcontext context) override;

 private:
  void before_kernel(const ApiFunction& function, const ApiCall& call);
  void read_buffers(Recorder& recorder, const ApiFunction& function, const ApiCall& call);
  void record_work(const ApiFunction& function, const ApiCall& call);
  void record_standalone(Recorder& recorder, OpEvent& event, const ApiCall& call);
  void launch_graph(const ApiFunction& function, ApiCall call);
  void note_collective(const ApiCall& call);
  OpEvent describe(Recorder& recorder, const ApiFunction& function, const ApiCall& call);

  Session& session_;
  BufferReader buffers_;
};

}  // namespace numtrace::cuda
