#pragma once

// CPython's C API, looked up in the running process: the library links no Python and includes none
// of its headers, so that one binary serves every version.

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <string>
#include <utility>

namespace numtrace::python {

struct Object;

struct MethodDef {
  const char* name;
  Object* (*function)(Object* self, Object* arguments);
  int flags = 1;  // METH_VARARGS
  const char* doc = nullptr;
};

// PyMemAllocatorEx
struct Allocator {
  void* context;
  void* (*malloc)(void* context, size_t size);
  void* (*calloc)(void* context, size_t count, size_t size);
  void* (*realloc)(void* context, void* block, size_t size);
  void (*free)(void* context, void* block);
};

// Py_buffer
struct Buffer {
  const void* data;
  Object* owner;
  ssize_t size;
  std::array<void*, 7> rest;
};

// Each member has the name of what it points to.
// NOLINTBEGIN(readability-identifier-naming)
struct Api {
  int (*Py_IsInitialized)();
  const char* (*Py_GetVersion)();
  int (*Py_AddPendingCall)(int (*)(void*), void*);
  int (*PySys_AddAuditHook)(int (*)(const char*, Object*, void*), void*);
  int (*PyGILState_Ensure)();
  void (*PyGILState_Release)(int);
  void* (*PyGILState_GetThisThreadState)();
  void* (*PyThreadState_GetUnchecked)();
  void (*PyEval_SetProfile)(int (*)(Object*, void*, int, Object*), Object*);
  Object* (*PySys_GetObject)(const char*);
  void (*Py_IncRef)(Object*);
  void (*Py_DecRef)(Object*);
  Object* (*Py_BuildValue)(const char*, ...);
  int (*PyArg_ParseTuple)(Object*, const char*, ...);
  Object* (*Py_CompileString)(const char*, const char*, int);
  Object* (*PyImport_ExecCodeModule)(const char*, Object*);
  Object* (*PyImport_AddModule)(const char*);
  int (*PyModule_AddFunctions)(Object*, const MethodDef*);
  Object* (*PyObject_GetAttrString)(Object*, const char*);
  Object* (*PyObject_CallObject)(Object*, Object*);
  Object* (*PyObject_Repr)(Object*);
  Object* (*PyObject_Type)(Object*);
  int (*PyType_IsSubtype)(Object*, Object*);
  ssize_t (*PySequence_Size)(Object*);
  Object* (*PySequence_GetItem)(Object*, ssize_t);
  int (*PyList_Append)(Object*, Object*);
  int (*PyObject_IsTrue)(Object*);
  unsigned long long (*PyLong_AsUnsignedLongLongMask)(Object*);
  ssize_t (*PyUnicode_GetLength)(Object*);
  uint32_t (*PyUnicode_ReadChar)(Object*, ssize_t);
  int (*PyCode_Addr2Line)(Object*, int);
  void (*PyErr_Fetch)(Object**, Object**, Object**);
  void (*PyErr_NormalizeException)(Object**, Object**, Object**);
  void (*PyErr_Restore)(Object*, Object*, Object*);
  int (*PyErr_ExceptionMatches)(Object*);
  int (*PyErr_CheckSignals)();
  int (*PyThreadState_SetAsyncExc)(unsigned long, Object*);
  int (*_PyOS_IsMainThread)();
  void (*PyMem_GetAllocator)(int, Allocator*);
  void (*PyMem_SetAllocator)(int, Allocator*);
  ssize_t (*PyList_Size)(Object*);
  Object* (*PyList_GetItem)(Object*, ssize_t);
  ssize_t (*PyTuple_Size)(Object*);
  Object* (*PyTuple_GetItem)(Object*, ssize_t);
  Object* (*PyTuple_GetSlice)(Object*, ssize_t, ssize_t);
  int (*PyDict_Next)(Object*, ssize_t*, Object**, Object**);
  int (*PyObject_GetBuffer)(Object*, Buffer*, int);
  void (*PyBuffer_Release)(Buffer*);
  Object** PyExc_Exception;
  Object* PyLong_Type;
  Object* PyList_Type;
  Object* PyTuple_Type;
  Object* PyDict_Type;
  void* _PyRuntime;

  // Null before Python 3.11,
  void (*PyThreadState_EnterTracing)(void*);
  void (*PyThreadState_LeaveTracing)(void*);
  // and before 3.12.
  int (*PyUnstable_InterpreterFrame_GetLasti)(const void*);
};
// NOLINTEND(readability-identifier-naming)

extern Api api;

// Fills `api`. False in a program without Python, or with one older than 3.10.
bool find_api();

// An owned reference. Like everything below, it needs the GIL.
class Ref {
 public:
  // Null stands for a Python exception, which is thrown as std::runtime_error.
  explicit Ref(Object* owned);
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  ~Ref() { api.Py_DecRef(object_); }

  [[nodiscard]] Object* get() const { return object_; }
  Object* release() { return std::exchange(object_, nullptr); }

 private:
  Object* object_;
};

class Gil {
 public:
  Gil();
  ~Gil();
  Gil(const Gil&) = delete;
  Gil& operator=(const Gil&) = delete;

 private:
  int state_;
  // The program's pending exception, which is set aside meanwhile.
  Object* type_ = nullptr;
  Object* value_ = nullptr;
  Object* traceback_ = nullptr;
};

[[noreturn]] void throw_python_error();

template <typename... Values>
Ref build(const char* format, Values... values) {
  return Ref(api.Py_BuildValue(format, values...));
}

template <typename... Targets>
void unpack(Object* tuple, const char* format, Targets*... targets) {
  if (api.PyArg_ParseTuple(tuple, format, targets...) == 0) throw_python_error();
}

template <typename Visit>
void for_each_item(Object* sequence, Visit&& visit) {
  const ssize_t size = api.PySequence_Size(sequence);
  if (size < 0) throw_python_error();
  for (ssize_t i = 0; i < size; ++i) visit(Ref(api.PySequence_GetItem(sequence, i)).get());
}

// A KeyboardInterrupt or SystemExit that another thread raises in this one meanwhile is passed on
// to the program.
Ref call(Object* function, const Ref& arguments);

// The items of a tuple from `first` on.
inline Ref items_from(Object* tuple, ssize_t first) {
  return Ref(api.PyTuple_GetSlice(tuple, first, api.PyTuple_Size(tuple)));
}

// Unlike isinstance(), it runs none of the program's code.
inline bool is_a(Object* object, Object* type) {
  return api.PyType_IsSubtype(Ref(api.PyObject_Type(object)).get(), type) != 0;
}

inline uint64_t to_number(Object* number) { return api.PyLong_AsUnsignedLongLongMask(number); }

// UTF-8. It only reads the string, so it needs no GIL.
std::string to_text(Object* text);

}  // namespace numtrace::python
