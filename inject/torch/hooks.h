#pragma once

#include "inject/cpython/api.h"

namespace numtrace::torch {

// Runs the library's own Python out of sight of torch.compile, debuggers and signal handlers. It
// needs the GIL.
python::Ref call_hidden(python::Object* function, const python::Ref& arguments);
// The same for a function of _numtrace/hooks.py.
python::Ref call_hook(const char* name, const python::Ref& arguments);

// Whether this thread is inside such a call, where nothing is the program's own work.
bool is_in_hook();

// `set_eval_frame` is torch.compile's switch for the calling thread.
void set_hooks(python::Object* module, python::Object* set_eval_frame);

}  // namespace numtrace::torch
