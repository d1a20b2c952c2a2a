// Calls Inductor's generated code and records it. No Python of ours runs between
// the beginning and the end of a kernel, where a signal handler's exception would leave it open.

#include <array>

#include "inject/torch/external_call.h"
#include "inject/torch/generated_code.h"
#include "inject/torch/hooks.h"
#include "inject/torch/native.h"
#include "inject/torch/python_tensors.h"
#include "inject/torch/thread_tracer.h"

namespace numtrace::torch {
namespace {

using python::api;
using python::Object;
using python::Ref;

Ref add_generated_line(Object* arguments) {
  Object* code = nullptr;
  int line = 0;
  Object* place = nullptr;
  python::unpack(arguments, "OiO", &code, &line, &place);
  GeneratedLines::get().add(code, line, SourcePlace::parse(place));
  return none();
}

// Calls the item at `index` with the items after it. Null if that raised an exception.
Object* call_item(Object* tuple, ssize_t index) {
  Object* arguments = api.PyTuple_GetSlice(tuple, index + 1, api.PyTuple_Size(tuple));
  if (arguments == nullptr) return nullptr;
  Object* result = api.PyObject_CallObject(api.PyTuple_GetItem(tuple, index), arguments);
  api.Py_DecRef(arguments);
  return result;
}

bool begin_generated_kernel(Object* kernel, Object* scalars, Object* arguments) {
  const Ref tensors = python::build("[]");
  python::for_each_item(arguments, [&](Object* argument) {
    if (const TensorPointer tensor = tensor_of(argument))
      api.PyList_Append(tensors.get(), python::build("K", tensor).get());
  });
  ThreadTracer& tracer = ThreadTracer::get();
  const Ref parameters(api.PyObject_GetAttrString(kernel, "parameters"));
  if (api.PySequence_Size(tensors.get()) == api.PySequence_Size(parameters.get())) {
    return tracer.begin_kernel(kernel, tensors.get(), python::to_text(scalars).c_str());
  }
  const std::string name = python::to_text(Ref(api.PyObject_GetAttrString(kernel, "name")).get());
  tracer.declare_untraced("the arguments of " + name + " do not match its signature");
  return false;
}

Object* run_kernel(Object* /*module*/, Object* arguments) {
  enum Item : uint8_t { kKernel, kScalars, kDetail, kFunction };
  const auto item = [&](Item index) { return api.PyTuple_GetItem(arguments, index); };
  if (Recorder::is_between_blocks()) return call_item(arguments, kFunction);
  bool recording = false;
  contained([&] {
    recording = begin_generated_kernel(item(kKernel), item(kScalars),
                                       python::items_from(arguments, kFunction + 1).get());
  });
  Object* result = call_item(arguments, kFunction);
  if (!recording) return result;
  contained([&] {
    const python::Gil keeps_exception;
    const Ref detail = call_hidden(item(kDetail), python::build("()"));
    ThreadTracer::get().end_kernel(python::to_text(detail.get()).c_str(), result == nullptr);
  });
  return result;
}

void count_root_calls(Object* references) {
  if (Recorder::is_between_blocks()) return;
  ThreadTracer& tracer = ThreadTracer::get();
  Locator& locator = tracer.locator();
  if (tracer.is_inside_operator() || !locator.should_record() || locator.stack().root ||
      locator.in_backward() || locator.stack().in_backward) {
    return;
  }
  Recorder* recorder = Recorder::get();
  if (recorder == nullptr) return;
  locator.report_steps(*recorder);
  python::for_each_item(references, [&](Object* reference) {
    const Ref root = python::call(reference, python::build("()"));
    if (root.get() != none().get()) locator.begin_root_call(*recorder, root.get());
  });
}

Object* run_graph(Object* /*module*/, Object* arguments) {
  contained([&] { count_root_calls(api.PyTuple_GetItem(arguments, 0)); });
  return call_item(arguments, 1);
}

Object* run_cpp_wrapper(Object* /*module*/, Object* arguments) {
  enum Item : uint8_t { kRandom, kFunction, kInputs };
  const bool random = api.PyObject_IsTrue(api.PyTuple_GetItem(arguments, kRandom)) == 1;
  ExternalCall call(ExternalCall::Kind::graph, "inductor_cpp_wrapper", random);
  contained([&] {
    PythonTensors inputs;
    inputs.add(python::items_from(arguments, kInputs).get());
    call.begin(inputs.facts());
  });
  return end_external_call(call, call_item(arguments, kFunction));
}

}  // namespace

const python::MethodDef* inductor_functions() {
  static constexpr auto kFunctions = std::to_array<python::MethodDef>({
      {"add_generated_line", exported<add_generated_line>},
      {"run_kernel", run_kernel},
      {"run_graph", run_graph},
      {"run_cpp_wrapper", run_cpp_wrapper},
      {},
  });
  return kFunctions.data();
}

}  // namespace numtrace::torch
