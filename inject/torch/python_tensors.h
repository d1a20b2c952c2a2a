#pragma once

#include <vector>

#include "inject/python/api.h"
#include "inject/torch/abi.h"

namespace numtrace::torch {

// The tensor that a Python object is, or null. Unlike `_cdata`, it runs no __torch_function__.
TensorPointer tensor_of(python::Object* object);

// Appends the tensor that `object` is, or those in it if it is a list, a tuple or a dict.
void collect_tensors(python::Object* object, std::vector<TensorPointer>& tensors);

}  // namespace numtrace::torch
