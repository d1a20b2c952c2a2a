#pragma once

#include <map>
#include <optional>
#include <vector>

#include "inject/torch/session.h"

namespace numtrace::torch {

// Fills an event from a call of a generated kernel. It needs the GIL, which such calls hold.
class KernelCall {
 public:
  KernelCall(Session& session, OpEvent& event) : session_(session), event_(event) {}

  // `kernel` is a _numtrace.kernels.Kernel that is never freed, and `tensors` has the address of a
  // c10::TensorImpl for each of its parameters. The event's scope must be the caller's.
  void read(Recorder& recorder, python::Object* kernel, python::Object* tensors);

 private:
  struct Parameter {
    StringId name = 0;
    std::optional<Use> use;  // None if it is not read.
    Reach reach = Reach::whole;
    StringId reason_to_skip = 0;
    bool writes = false;
    OriginId origin = kNone;
  };
  struct Kernel {
    StringId name = 0;
    bool random = false;
    bool hidden_writes = false;
    ScopeId scope = 0;
    std::vector<Parameter> parameters;
  };

  static Kernel parse(Recorder& recorder, python::Object* description, ScopeId caller);
  void add_tensor(Recorder& recorder, const Parameter& parameter, TensorPointer tensor);

  Session& session_;
  OpEvent& event_;
  std::map<std::pair<python::Object*, ScopeId>, Kernel> kernels_;
};

}  // namespace numtrace::torch
