#pragma once

// Gives PyTorch's CUDA operators their values. Each one first runs its own host code as a dry run,
// so allocations, strides, kernel names and grids are those of a GPU. Then its CPU kernel is queued
// on the same stream, over the same addresses: values come late, in stream order, and replay in
// graphs.

#include <ATen/ATen.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <optional>

namespace fake_gpu {

using at::Tensor;
using c10::IValue;
using torch::jit::Stack;

// One call of an operator, with CPU tensors in place of the GPU's.
struct HostCall {
  c10::OperatorHandle op;
  Stack arguments;
  uint64_t seed = 0;
  bool uses_tf32 = false;

  [[nodiscard]] const std::string& name() const { return op.schema().name(); }
  [[nodiscard]] bool writes(size_t argument) const {
    const c10::AliasInfo* alias = op.schema().arguments()[argument].alias_info();
    return alias != nullptr && alias->isWrite();
  }
  // None if the operator has no such argument.
  IValue operator[](const char* argument) const {
    const auto index = op.schema().argumentIndexWithName(argument);
    return index ? arguments[*index] : IValue();
  }
};

// Applies a function to each defined tensor in a value.
IValue map_tensors(const IValue& value, const std::function<Tensor(const Tensor&)>& function);
// The result owns no GPU memory, so reading a freed block goes as wrong as on a GPU.
IValue host_view(const IValue& value);
// Copies the tensors of one value into those of another.
void store(const IValue& target, const IValue& source);

// Returns the results. Ends the process if the CPU cannot compute them.
Stack compute(const HostCall& call);
// For the operators that have no CPU kernel, or one with other results.
std::optional<Stack> compute_by_reference(const HostCall& call, const at::Generator& generator);

}  // namespace fake_gpu
