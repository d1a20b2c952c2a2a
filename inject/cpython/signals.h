#pragma once

namespace numtrace::python {

// Python runs a signal's handler in whatever Python code the main thread is executing. Inside ours,
// the handler's exception would never reach the program, so handlers wait for as long as this
// lives. It needs the GIL.
class DeferredSignals {
 public:
  DeferredSignals();
  ~DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;

 private:
  bool on_main_thread_;
};

}  // namespace numtrace::python
