#include "inject/torch/kernel_call.h"

#include <bit>
#include <string>

#include "inject/recorder/epoch.h"
#include "inject/torch/generated_code.h"

namespace numtrace::torch {
namespace {

// Links each origin to the one before it in the list, and returns the last, which heads the chain.
// `scope` becomes that of the head.
OriginId intern_origins(Recorder& recorder, python::Object* list, ScopeId caller, ScopeId& scope) {
  OriginId chain = kNone;
  python::for_each_item(list, [&](python::Object* origin) {
    const python::Fields fields(origin);
    scope = SourcePlace::parse(fields.object("place").get()).within(recorder, caller);
    chain = recorder.intern(Origin{recorder.intern(fields.text("op")), scope, chain});
  });
  return chain;
}

}  // namespace

KernelCall::Kernel KernelCall::parse(Recorder& recorder, python::Object* description,
                                     ScopeId caller) {
  const python::Fields fields(description);
  const std::string name = fields.text("name");
  Kernel kernel;
  kernel.random = fields.flag("random");
  kernel.hidden_writes = fields.flag("hidden_writes");
  if (kernel.hidden_writes) {
    recorder.add_gap(GapKind::untraced, name + " writes to memory that is not among its arguments");
  }
  kernel.name = recorder.intern(name);
  kernel.scope = caller;
  kernel.parameters = fields.list("parameters", [&](python::Object* one) {
    const python::Fields parameter(one);
    return Parameter{.name = recorder.intern(parameter.text("name")),
                     .use = parse_use(parameter),
                     .reach = parse_reach(parameter),
                     .reason_to_skip = recorder.intern(parameter.text("reason_to_skip")),
                     .writes = parameter.flag("writes"),
                     .origin = intern_origins(recorder, parameter.object("origins").get(), caller,
                                              kernel.scope)};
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
  if (parameter.use) {
    Operand& input = add_operand(event_.inputs, facts, event_, recorder, session_.storages);
    input.use = *parameter.use;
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
