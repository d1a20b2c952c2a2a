// CPython has no switch for this, and a signal mask only sends the signal to another thread. But it
// runs handlers only on the thread that `_PyRuntime.main_thread` names, so that is cleared.

#include "inject/cpython/signals.h"

#include <pthread.h>

#include <span>
#include <stdexcept>

#include "inject/cpython/api.h"

namespace numtrace::python {
namespace {

// Only the main thread may call it. The field is the word whose clearing makes CPython deny that
// this is the main thread.
pthread_t& main_thread_field() {
  static pthread_t* field = nullptr;
  if (field != nullptr) return *field;
  constexpr size_t kSearchedWords = 512;
  for (pthread_t& word : std::span(static_cast<pthread_t*>(api._PyRuntime), kSearchedWords)) {
    if (word != pthread_self()) continue;
    word = 0;
    if (api._PyOS_IsMainThread() == 0) field = &word;
    word = pthread_self();
    if (field != nullptr) return *field;
  }
  throw std::runtime_error("Python's main thread was not found");
}

// Python's queue of pending calls is short, and the program may need it too.
bool check_is_pending = false;

int check_signals(void* /*unused*/) {
  check_is_pending = false;
  return api.PyErr_CheckSignals();
}

}  // namespace

DeferredSignals::DeferredSignals() : on_main_thread_(api._PyOS_IsMainThread() != 0) {
  if (on_main_thread_) main_thread_field() = 0;
}

DeferredSignals::~DeferredSignals() {
  if (!on_main_thread_) return;
  main_thread_field() = pthread_self();
  // The interpreter has stopped looking for a signal that it could not handle.
  if (!check_is_pending) check_is_pending = api.Py_AddPendingCall(check_signals, nullptr) == 0;
}

}  // namespace numtrace::python
