#include "inject/torch/kernel_call.h"

#include <bit>
#include <string>

#include "inject/recorder/epoch.h"
#include "inject/torch/generated_code.h"

namespace numtrace::torch {
namespace {

// The list has the first of the chain last. `scope` becomes that one's.
OriginId intern_origins(Recorder& recorder, python::Object* list, ScopeId caller, ScopeId& scope) {
  OriginId chain = kNone;
  python::for_each_item(list, [&](python::Object* origin) {
    const char* op = nullptr;
    python::Object* place = nullptr;
    python::unpack(origin, "sO", &op, &place);
    scope = SourcePlace::parse(place).within(recorder, caller);
    chain = recorder.intern(Origin{recorder.intern(op), scope, chain});
  });
  return chain;
}

}  // namespace

KernelCall::Kernel KernelCall::parse(Recorder& recorder, python::Object* description,
                                     ScopeId caller) {
  Kernel kernel;
  const char* name = nullptr;
  python::Object* parameters = nullptr;
  python::unpack(description, "sbOb", &name, &kernel.random, &parameters, &kernel.hidden_writes);
  if (kernel.hidden_writes) {
    recorder.add_gap(GapKind::untraced,
                     std::string(name) + " writes to memory that is not among its arguments");
  }
  kernel.name = recorder.intern(name);
  kernel.scope = caller;
  python::for_each_item(parameters, [&](python::Object* one) {
    Parameter& parameter = kernel.parameters.emplace_back();
    const char* use = nullptr;
    const char* reason = nullptr;
    python::Object* origins = nullptr;
    const char* reach = nullptr;
    python::unpack(one, "szsbOs", &name, &use, &reason, &parameter.writes, &origins, &reach);
    parameter.reach = parse_reach(reach);
    parameter.name = recorder.intern(name);
    parameter.reads = use != nullptr;
    if (use != nullptr) parameter.use = parse_use(use);
    parameter.reason_to_skip = recorder.intern(reason);
    parameter.origin = intern_origins(recorder, origins, caller, kernel.scope);
  });
  return kernel;
}

void KernelCall::read(Recorder& recorder, python::Object* kernel, python::Object* tensors) {
  Operator& row = event_.row;
  const auto [found, is_new] = kernels_.try_emplace({kernel, row.scope});
  if (is_new) found->second = parse(recorder, kernel, row.scope);
  const Kernel& known = found->second;
  row.kind = OpKind::fused;
  row.name = known.name;
  row.scope = known.scope;
  row.flags |= kOpCompiled | (known.random ? kOpRandom : 0);
  if (known.hidden_writes) Epoch::distrust_fingerprints();
  size_t index = 0;
  python::for_each_item(tensors, [&](python::Object* address) {
    add_tensor(recorder, known.parameters.at(index++),
               std::bit_cast<TensorPointer>(python::to_number(address)));
  });
}

void KernelCall::add_tensor(Recorder& recorder, const Parameter& parameter, TensorPointer tensor) {
  const TensorFacts facts = inspect(tensor);
  if (parameter.reads) {
    Operand& input = add_operand(event_.inputs, facts, event_, recorder, session_.storages);
    input.use = parameter.use;
    input.reach = parameter.reach;
    input.value.name = parameter.name;
    if (parameter.reason_to_skip != 0) input.value.reason = parameter.reason_to_skip;
  }
  if (parameter.writes) {
    Operand& output = add_operand(event_.outputs, facts, event_, recorder, session_.storages);
    output.reach = parameter.reach;
    output.value.name = parameter.name;
    output.value.origin = parameter.origin;
  }
}

}  // namespace numtrace::torch
