#include "inject/cpython/api.h"

#include <dlfcn.h>
#include <pthread.h>
#include <utf8.h>

#include <iterator>
#include <stdexcept>

#include "util/symbol.h"

namespace numtrace::python {
namespace {

struct RaisedError {
  RaisedError() { api.PyErr_Fetch(&type, &value, &traceback); }

  Object* type = nullptr;
  Object* value = nullptr;
  Object* traceback = nullptr;
};

}  // namespace

Api api{};

bool find_api() {
#define FIND(name) find_symbol(RTLD_DEFAULT, #name, api.name)
  const bool found =
      FIND(Py_IsInitialized) && FIND(Py_GetVersion) && FIND(Py_AddPendingCall) &&
      FIND(PySys_AddAuditHook) && FIND(PyGILState_Ensure) && FIND(PyGILState_Release) &&
      FIND(PyGILState_GetThisThreadState) && FIND(Py_IncRef) && FIND(Py_DecRef) &&
      FIND(Py_BuildValue) && FIND(PyArg_ParseTuple) && FIND(Py_CompileString) &&
      FIND(PyImport_ExecCodeModule) && FIND(PyImport_AddModule) && FIND(PyModule_AddFunctions) &&
      FIND(PyObject_GetAttrString) && FIND(PyObject_CallObject) && FIND(PyObject_Repr) &&
      FIND(PyObject_Type) && FIND(PyType_IsSubtype) && FIND(PySequence_Size) &&
      FIND(PySequence_GetItem) && FIND(PyList_Append) && FIND(PyObject_IsTrue) &&
      FIND(PyLong_AsUnsignedLongLongMask) && FIND(PyUnicode_GetLength) &&
      FIND(PyUnicode_ReadChar) && FIND(PyCode_Addr2Line) && FIND(PyErr_Fetch) &&
      FIND(PyErr_NormalizeException) && FIND(PyErr_Restore) && FIND(PyErr_ExceptionMatches) &&
      FIND(PyErr_CheckSignals) && FIND(PyThreadState_SetAsyncExc) && FIND(_PyOS_IsMainThread) &&
      FIND(PyMem_GetAllocator) && FIND(PyMem_SetAllocator) && FIND(PyList_Size) &&
      FIND(PyList_GetItem) && FIND(PyTuple_Size) && FIND(PyTuple_GetItem) &&
      FIND(PyTuple_GetSlice) && FIND(PyDict_Next) && FIND(PyExc_Exception) && FIND(PyList_Type) &&
      FIND(PyTuple_Type) && FIND(PyDict_Type) && FIND(PyLong_Type) && FIND(PyObject_GetBuffer) &&
      FIND(PyBuffer_Release) && FIND(_PyRuntime) && FIND(PyEval_SetProfile) &&
      FIND(PySys_GetObject) &&
      // Before Python 3.13 it has another name.
      (FIND(PyThreadState_GetUnchecked) ||
       find_symbol(RTLD_DEFAULT, "_PyThreadState_UncheckedGet", api.PyThreadState_GetUnchecked));
  if (!found) return false;
  FIND(PyThreadState_EnterTracing);
  FIND(PyThreadState_LeaveTracing);
  FIND(PyUnstable_InterpreterFrame_GetLasti);
#undef FIND
  // "3.9.18 (main, ...": a minor version of one digit is too old.
  return api.Py_GetVersion()[0] != '3' || api.Py_GetVersion()[3] != '.';
}

Ref::Ref(Object* owned) : object_(owned) {
  if (owned == nullptr) throw_python_error();
}

Gil::Gil() : state_(api.PyGILState_Ensure()) { api.PyErr_Fetch(&type_, &value_, &traceback_); }

Gil::~Gil() {
  api.PyErr_Restore(type_, value_, traceback_);
  api.PyGILState_Release(state_);
}

void throw_python_error() {
  RaisedError error;
  api.PyErr_NormalizeException(&error.type, &error.value, &error.traceback);
  Object* description = api.PyObject_Repr(error.value);
  const std::string message = description == nullptr ? "a Python error" : to_text(description);
  for (Object* object : {description, error.type, error.value, error.traceback})
    api.Py_DecRef(object);
  api.PyErr_Restore(nullptr, nullptr, nullptr);
  throw std::runtime_error(message);
}

Ref call(Object* function, const Ref& arguments) {
  Object* result = api.PyObject_CallObject(function, arguments.get());
  if (result == nullptr && api.PyErr_ExceptionMatches(*api.PyExc_Exception) == 0) {
    const RaisedError interruption;
    result = api.PyObject_CallObject(function, arguments.get());
    api.PyThreadState_SetAsyncExc(pthread_self(), interruption.type);
    for (Object* object : {interruption.type, interruption.value, interruption.traceback})
      api.Py_DecRef(object);
  }
  return Ref(result);
}

std::string to_text(Object* text) {
  std::string result;
  const ssize_t length = api.PyUnicode_GetLength(text);
  for (ssize_t i = 0; i < length; ++i) {
    const uint32_t code = api.PyUnicode_ReadChar(text, i);
    // Python keeps each byte of a file name that is not UTF-8 as a lone surrogate.
    const bool is_surrogate = code >= 0xD800 && code < 0xE000;
    utf8::unchecked::append(is_surrogate ? '?' : code, std::back_inserter(result));
  }
  return result;
}

}  // namespace numtrace::python
