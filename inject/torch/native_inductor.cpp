// What the hooks in Inductor's generated code tell the recorder.

#include <array>

#include "inject/torch/generated_code.h"
#include "inject/torch/native.h"
#include "inject/torch/thread_tracer.h"

namespace numtrace::torch {
namespace {

using python::Object;
using python::Ref;

Ref add_generated_line(Object* arguments) {
  const char* file = nullptr;
  int line = 0;
  Object* place = nullptr;
  python::unpack(arguments, "siO", &file, &line, &place);
  GeneratedLines::get().add(file, line, SourcePlace::parse(place));
  return none();
}

Ref begin_generated_kernel(Object* arguments) {
  Object* kernel = nullptr;
  Object* tensors = nullptr;
  const char* scalars = nullptr;
  python::unpack(arguments, "OOs", &kernel, &tensors, &scalars);
  return python::build("i", ThreadTracer::get().begin_kernel(kernel, tensors, scalars) ? 1 : 0);
}

Ref end_generated_kernel(Object* arguments) {
  const char* detail = nullptr;
  bool threw = false;
  python::unpack(arguments, "sb", &detail, &threw);
  ThreadTracer::get().end_kernel(detail, threw);
  return none();
}

Ref enter_graph(Object* roots) {
  ThreadTracer& tracer = ThreadTracer::get();
  Locator& locator = tracer.locator();
  if (tracer.is_inside_operator() || !locator.look() || locator.stack().root ||
      locator.in_backward()) {
    return none();
  }
  if (Recorder* recorder = Recorder::get()) {
    locator.keep_count(*recorder);
    python::for_each_item(roots, [&](Object* root) { locator.begin_root_call(*recorder, root); });
  }
  return none();
}

}  // namespace

const python::MethodDef* inductor_functions() {
  static constexpr auto kFunctions = std::to_array<python::MethodDef>({
      {"add_generated_line", exported<add_generated_line>},
      {"begin_kernel", exported<begin_generated_kernel>},
      {"end_kernel", exported<end_generated_kernel>},
      {"enter_graph", exported<enter_graph>},
      {},
  });
  return kFunctions.data();
}

}  // namespace numtrace::torch
