#include "inject/torch/hooks.h"

namespace numtrace::torch {
namespace {

using python::api;

python::Object* hooks_module = nullptr;
python::Object* eval_frame_switch = nullptr;
thread_local int hook_depth = 0;

class HiddenFromCompiler {
 public:
  HiddenFromCompiler() : callback_(python::call(eval_frame_switch, python::build("(z)", nullptr))) {
    ++hook_depth;
  }
  ~HiddenFromCompiler() {
    --hook_depth;
    python::Object* arguments = api.Py_BuildValue("(O)", callback_.get());
    api.Py_DecRef(api.PyObject_CallObject(eval_frame_switch, arguments));
    api.Py_DecRef(arguments);
  }
  HiddenFromCompiler(const HiddenFromCompiler&) = delete;
  HiddenFromCompiler& operator=(const HiddenFromCompiler&) = delete;

 private:
  python::Ref callback_;
};

}  // namespace

python::Ref call_hook(const char* name, const python::Ref& arguments) {
  const python::Ref function(api.PyObject_GetAttrString(hooks_module, name));
  const HiddenFromCompiler hidden;
  return python::call(function.get(), arguments);
}

bool is_in_hook() { return hook_depth != 0; }

void set_hooks(python::Object* module, python::Object* set_eval_frame) {
  api.Py_IncRef(hooks_module = module);
  api.Py_IncRef(eval_frame_switch = set_eval_frame);
}

}  // namespace numtrace::torch
