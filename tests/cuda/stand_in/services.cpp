#include "tests/cuda/stand_in/services.h"

#include <utility>

#include "tests/cuda/stand_in/machine.h"

namespace stand_in {
namespace {

thread_local DryRun* dry_run_of_thread = nullptr;

}  // namespace

void submit(CUstream stream, Work work) {
  Machine& machine = Machine::get();
  const std::lock_guard lock(machine.mutex);
  machine.submit(stream, std::move(work));
}

void submit_collective(const char* symbol, CUstream stream, Work work) {
  {
    const DryRun announcement;
    launch_opaque_kernel(symbol, stream);
  }
  Machine& machine = Machine::get();
  const std::lock_guard lock(machine.mutex);
  machine.has_peer_processes = true;
  machine.submit_collective(stream, std::move(work));
}

DryRun::DryRun() : outer_(std::exchange(dry_run_of_thread, this)) {}
DryRun::~DryRun() { dry_run_of_thread = outer_; }
DryRun* DryRun::current() { return dry_run_of_thread; }

CUfunction opaque_kernel(const char* symbol) {
  static auto& kernels = *new std::map<std::string, Kernel>;
  Machine& machine = Machine::get();
  const std::lock_guard lock(machine.mutex);
  Kernel& kernel = kernels.try_emplace(symbol, Kernel{symbol, {}, {}}).first->second;
  kernel.context_id = machine.context_id;
  return reinterpret_cast<CUfunction>(&kernel);
}

CUresult launch_opaque_kernel(const char* symbol, CUstream stream) {
  return cuLaunchKernel(opaque_kernel(symbol), 1, 1, 1, 128, 1, 1, 0, stream, nullptr, nullptr);
}

Capture capture_of(CUstream stream) {
  Machine& machine = Machine::get();
  const std::lock_guard lock(machine.mutex);
  Graph* graph = machine.stream(stream).capture.get();
  return {graph != nullptr ? graph->capture_id : 0, reinterpret_cast<CUgraph>(graph)};
}

}  // namespace stand_in
