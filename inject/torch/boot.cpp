// Gets the library's Python half running.

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <string_view>

#include "inject/cpython/audit_hook.h"
#include "inject/recorder/framework.h"
#include "inject/run/block.h"
#include "inject/run/own_launch.h"
#include "inject/torch/adapter.h"
#include "inject/torch/native.h"
#include "inject/torch/python_sources.h"
#include "util/thread_id.h"

namespace numtrace::torch {
namespace {

using python::api;
using python::Object;
using python::Ref;

constexpr int kFileInput = 257;  // Py_file_input

bool python_half_started = false;

void start_python_half() {
  python_half_started = true;
  Object* native = api.PyImport_AddModule("_numtrace_native");
  if (native == nullptr) python::throw_python_error();
  for (const auto* functions : {self_check_functions(), recording_functions(), inductor_functions(),
                                interception_functions(), block_functions()}) {
    if (api.PyModule_AddFunctions(native, functions) != 0) python::throw_python_error();
  }
  const Ref sources = python::build("[]");
  const char* boot = nullptr;
  for (const auto& [name, text] : python_sources()) {
    api.PyList_Append(sources.get(), python::build("(ss)", name, text).get());
    if (std::string_view(name) == "boot") boot = text;
  }
  const Ref code(api.Py_CompileString(boot, "<numtrace>/boot.py", kFileInput));
  const Ref module(api.PyImport_ExecCodeModule("_numtrace.boot", code.get()));
  python::call(Ref(api.PyObject_GetAttrString(module.get(), "main")).get(),
               python::build("(Oi)", sources.get(), records_only_blocks() ? 1 : 0));
}

void note_if_signal(std::string_view event, Object* arguments) {
  if (event != "os.kill" && event != "os.killpg") return;
  long long target = 0;
  long long number = 0;
  python::unpack(arguments, "LL", &target, &number);
  note_signal_to(event == "os.kill" ? target : -target, number);
}

// The earliest moments at which the interpreter is whole: it is about to run the program, or, where
// Python is embedded or a start-up file is at work, to import torch.
int on_audit_event(const char* event, Object* arguments, void* /*unused*/) {
  contained([&] { note_if_signal(event, arguments); });
  if (python_half_started) return 0;
  contained([&] {
    const std::string_view name(event);
    if (name.starts_with("cpython.run_") ||
        (name == "import" &&
         python::to_text(Ref(api.PySequence_GetItem(arguments, 0)).get()).starts_with("torch"))) {
      start_python_half();
    }
  });
  return 0;
}

int on_pending_call(void* /*unused*/) {
  if (python_half_started) return 0;
  contained(start_python_half);
  framework_awaits_attaching = false;
  return 0;
}

int on_profile_event(Object* /*unused*/, void* /*frame*/, int /*event*/, Object* /*argument*/) {
  api.PyEval_SetProfile(nullptr, nullptr);
  return on_pending_call(nullptr);
}

bool holds_gil() {
  void* state = api.PyGILState_GetThisThreadState();
  return state != nullptr && state == api.PyThreadState_GetUnchecked();
}

bool is_profiled() {
  const Ref profiler(api.PyObject_CallObject(api.PySys_GetObject("getprofile"), nullptr));
  return profiler.get() != python::build("").get();
}

// This thread is deep inside the driver, and perhaps torch, so Python has to call back later.
void start_at_next_chance() {
  framework_awaits_attaching = dlopen("libtorch_python.so", RTLD_LAZY | RTLD_NOLOAD) != nullptr;
  api.Py_AddPendingCall(on_pending_call, nullptr);
  // Only the main thread runs pending calls, and it may be waiting for this one. A profile function
  // runs at this thread's next call or return. torch holds the GIL when it starts CUDA.
  if (kernel_thread_id() != getpid() && holds_gil() && !is_profiled()) {
    api.PyEval_SetProfile(on_profile_event, nullptr);
  }
}

}  // namespace

void start_at_once() {
  if (!python_half_started && python::find_api()) start_python_half();
}

void watch_for_import() {
  static std::atomic<bool> watching{false};
  if (watching || !python::find_api() || watching.exchange(true)) return;
  if (api.Py_IsInitialized() != 0) {
    start_at_next_chance();
  } else {
    python::add_early_audit_hook(on_audit_event);
  }
}

}  // namespace numtrace::torch
