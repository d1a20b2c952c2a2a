#pragma once

// The module _numtrace_native, through which the library's Python half reaches its C++ half.
// python/_numtrace_native.pyi describes the functions.

#include "inject/cpython/api.h"
#include "inject/recorder/containment.h"

namespace numtrace::torch {

// Each list ends with an empty entry.
const python::MethodDef* self_check_functions();
const python::MethodDef* recording_functions();
const python::MethodDef* block_functions();
const python::MethodDef* inductor_functions();
const python::MethodDef* interception_functions();

class ExternalCall;
// Returns `result`, which is null if the call raised an exception.
python::Object* end_external_call(ExternalCall& call, python::Object* result);

inline python::Ref none() { return python::build(""); }

// A failure stops the recording, and Python gets None.
template <python::Ref (*Function)(python::Object* arguments)>
python::Object* exported(python::Object* /*module*/, python::Object* arguments) {
  python::Object* result = nullptr;
  contained([&] { result = Function(arguments).release(); });
  return result != nullptr ? result : python::api.Py_BuildValue("");
}

}  // namespace numtrace::torch
