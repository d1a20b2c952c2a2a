#include "inject/torch/hooks.h"

#include "inject/cpython/signals.h"
#include "inject/recorder/containment.h"

namespace numtrace::torch {
namespace {

using python::api;

python::Object* hooks_module = nullptr;
python::Object* eval_frame_switch = nullptr;
thread_local int hook_depth = 0;

class HiddenFromCompiler {
 public:
  HiddenFromCompiler() : callback_(switch_to(python::build(""))) { ++hook_depth; }
  ~HiddenFromCompiler() {
    --hook_depth;
    contained([&] { switch_to(callback_); });
  }
  HiddenFromCompiler(const HiddenFromCompiler&) = delete;
  HiddenFromCompiler& operator=(const HiddenFromCompiler&) = delete;

 private:
  static python::Ref switch_to(const python::Ref& callback) {
    if (eval_frame_switch == nullptr) return python::build("");  // torch is not there yet.
    return python::call(eval_frame_switch, python::build("(O)", callback.get()));
  }

  python::Ref callback_;
};

// Hides our Python from debuggers, profilers and coverage tools. Python 3.10 has no way to do it.
class HiddenFromDebugger {
 public:
  HiddenFromDebugger() { call(api.PyThreadState_EnterTracing); }
  ~HiddenFromDebugger() { call(api.PyThreadState_LeaveTracing); }
  HiddenFromDebugger(const HiddenFromDebugger&) = delete;
  HiddenFromDebugger& operator=(const HiddenFromDebugger&) = delete;

 private:
  static void call(void (*function)(void*)) {
    if (function != nullptr) function(api.PyGILState_GetThisThreadState());
  }
};

}  // namespace

python::Ref call_hidden(python::Object* function, const python::Ref& arguments) {
  const python::DeferredSignals signals;
  const HiddenFromDebugger debugger;
  const HiddenFromCompiler compiler;
  return python::call(function, arguments);
}

python::Ref call_hook(const char* name, const python::Ref& arguments) {
  return call_hidden(python::Ref(api.PyObject_GetAttrString(hooks_module, name)).get(), arguments);
}

bool is_in_hook() { return hook_depth != 0; }

void set_hooks(python::Object* module, python::Object* set_eval_frame) {
  api.Py_IncRef(hooks_module = module);
  api.Py_IncRef(eval_frame_switch = set_eval_frame);
}

}  // namespace numtrace::torch
