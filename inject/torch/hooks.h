#pragma once

#include "inject/python/api.h"

namespace numtrace::torch {

// Calls a function of _numtrace/hooks.py out of torch.compile's sight. It needs the GIL.
python::Ref call_hook(const char* name, const python::Ref& arguments);

// Whether this thread is inside such a call, where nothing is the program's own work.
bool is_in_hook();

// `set_eval_frame` is torch.compile's switch for the calling thread.
void set_hooks(python::Object* module, python::Object* set_eval_frame);

}  // namespace numtrace::torch
