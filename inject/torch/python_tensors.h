#pragma once

#include <memory>
#include <vector>

#include "inject/cpython/api.h"
#include "inject/torch/lent_tensors.h"

namespace numtrace::torch {

// The tensor that a Python object is, or null. Unlike `_cdata`, it runs no __torch_function__.
TensorPointer tensor_of(python::Object* object);

// The tensors among the arguments or results of a call, however they lie in lists, tuples and
// dicts. It runs none of the program's code.
class PythonTensors {
 public:
  // With `lent`, numbers and ctypes pointers stand for the tensors that they point into.
  explicit PythonTensors(LentTensors* lent = nullptr) : lent_(lent) {}

  void add(python::Object* object, int depth = 0);
  [[nodiscard]] std::span<const TensorFacts> facts() const { return facts_; }

 private:
  void add_pointee(python::Object* object);

  LentTensors* lent_;
  std::vector<TensorFacts> facts_;
  std::vector<std::shared_ptr<const LentTensors::Tensor>> pointees_;
};

// Where ctypes objects derive from; null until the Python half has told.
inline python::Object* ctypes_data_type = nullptr;

}  // namespace numtrace::torch
