#pragma once

// Gets between Python and a function that is written in C. The function stays the same object, so
// pickle, debuggers and torch.compile see what they always saw.

#include <array>
#include <span>
#include <string>
#include <vector>

#include "inject/cpython/api.h"

namespace numtrace::python {

class InterceptedCall {
 public:
  using Words = std::array<void*, 4>;  // As many as any calling convention passes.

  InterceptedCall(const MethodDef& method, const std::string& name, const Words& words)
      : method_(method), name_(name), words_(words) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Object* self() const { return static_cast<Object*>(words_[0]); }
  // Borrowed: the positional arguments, then the values of the named ones.
  [[nodiscard]] std::vector<Object*> arguments() const;
  // Calls the function. The result is null if it raised an exception.
  [[nodiscard]] Object* proceed() const;

 private:
  const MethodDef& method_;
  const std::string& name_;
  Words words_;
};

using Interceptor = Object* (*)(const InterceptedCall& call);

// `method` is the member through which a function object points to its definition. A second request
// does nothing. False if no more functions can be intercepted. It needs the GIL.
bool intercept(const MethodDef*& method, std::string name, Interceptor interceptor);

// The same for the objects of some types, whose `tp_call` slots all hold one function.
using CallSlot = Object* (*)(Object* self, Object* arguments, Object* named);
void intercept(std::span<CallSlot* const> slots, Interceptor interceptor);

}  // namespace numtrace::python
