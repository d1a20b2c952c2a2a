#pragma once

#include <memory>
#include <vector>

#include "inject/cpython/api.h"
#include "inject/torch/tensors_by_address.h"

namespace numtrace::torch {

// The tensor that a Python object is, or null. Unlike `_cdata`, it runs no __torch_function__.
TensorPointer tensor_of(python::Object* object);

// The tensors among the arguments or results of a call, however they lie in lists, tuples and
// dicts. It runs none of the program's code.
class PythonTensors {
 public:
  // With `by_address`, numbers and ctypes pointers stand for the tensors that they point into.
  explicit PythonTensors(TensorsByAddress* by_address = nullptr) : by_address_(by_address) {}

  void add(python::Object* object, int depth = 0);
  [[nodiscard]] std::span<const TensorFacts> facts() const { return facts_; }

 private:
  void add_pointee(python::Object* object);

  TensorsByAddress* by_address_;
  std::vector<TensorFacts> facts_;
  std::vector<std::shared_ptr<const TensorsByAddress::Tensor>> pointees_;
};

// Where ctypes objects derive from; null until the Python half has told.
inline python::Object* ctypes_data_type = nullptr;

}  // namespace numtrace::torch
