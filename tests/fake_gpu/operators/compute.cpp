// Runs an operator on the CPU. RIG_FAULT=aten::gelu_backward makes that one's first result 1% too
// large.

#include <ATen/CPUGeneratorImpl.h>

#include "tests/cuda/stand_in/services.h"
#include "tests/fake_gpu/operators/operators.h"

namespace fake_gpu {
namespace {

Tensor round_to_tf32(const Tensor& tensor) {
  if (tensor.scalar_type() != at::kFloat || tensor.dim() < 2) return tensor;
  return (tensor.view(at::kInt) + 0x1000).bitwise_and(~0x1FFF).view(at::kFloat);
}

Tensor widen(const Tensor& tensor) {
  return tensor.is_floating_point() && tensor.itemsize() < 4 ? tensor.to(at::kFloat) : tensor;
}

Stack run_kernel(HostCall call) {
  // A generator of its own, since the program's CPU generator must not advance.
  const at::Generator generator = at::detail::createCPUGenerator(call.seed);
  const auto& parameters = call.op.schema().arguments();
  for (size_t i = 0; i < parameters.size(); ++i) {
    IValue& argument = call.arguments[i];
    if (parameters[i].name() == "generator") argument = generator;
    if (call.uses_tf32 && !call.writes(i)) argument = map_tensors(argument, round_to_tf32);
  }
  if (std::optional<Stack> results = compute_by_reference(call, generator)) return *results;
  call.op.callBoxed(call.arguments);
  return call.arguments;
}

// The CPU lacks some of the GPU's mixtures of types.
Stack run_in_float32(const HostCall& call) {
  HostCall wide = call;
  const auto& parameters = call.op.schema().arguments();
  for (size_t i = 0; i < parameters.size(); ++i) {
    wide.arguments[i] = map_tensors(call.arguments[i], widen);
    if (parameters[i].name() == "half_to_float") wide.arguments[i] = false;
    if (parameters[i].name() == "input_dtype") wide.arguments[i] = at::kFloat;
  }
  Stack results = run_kernel(wide);
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (call.writes(i)) store(call.arguments[i], wide.arguments[i]);
  }
  return results;
}

Stack run_in_any_type(const HostCall& call) {
  try {
    return run_kernel(call);
  } catch (const c10::Error&) {
    return run_in_float32(call);
  }
}

}  // namespace

Stack compute(const HostCall& call) {
  Stack results = run_in_any_type(call);
  const char* fault = std::getenv("RIG_FAULT");
  if (fault != nullptr && call.name() == fault) {
    // An operator without results changes its first argument.
    const IValue& first = results.empty() ? call.arguments[0] : results[0];
    map_tensors(first, [](const Tensor& tensor) { return tensor.mul_(1.01); });
  }
  return results;
}

}  // namespace fake_gpu
