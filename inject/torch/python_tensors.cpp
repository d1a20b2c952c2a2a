#include "inject/torch/python_tensors.h"

#include <bit>

namespace numtrace::torch {
namespace {

using python::api;
using python::Object;

// A container may hold itself.
constexpr int kMaxNesting = 4;

void collect_nested(Object* object, std::vector<TensorPointer>& tensors, int depth) {
  if (const TensorPointer tensor = tensor_of(object)) {
    tensors.push_back(tensor);
    return;
  }
  if (depth == kMaxNesting) return;
  if (python::is_a(object, api.PyList_Type)) {
    for (ssize_t i = 0; i < api.PyList_Size(object); ++i)
      collect_nested(api.PyList_GetItem(object, i), tensors, depth + 1);
  } else if (python::is_a(object, api.PyTuple_Type)) {
    for (ssize_t i = 0; i < api.PyTuple_Size(object); ++i)
      collect_nested(api.PyTuple_GetItem(object, i), tensors, depth + 1);
  } else if (python::is_a(object, api.PyDict_Type)) {
    Object* value = nullptr;
    for (ssize_t at = 0; api.PyDict_Next(object, &at, nullptr, &value) != 0;)
      collect_nested(value, tensors, depth + 1);
  }
}

}  // namespace

TensorPointer tensor_of(Object* object) {
  if (!python::is_a(object, std::bit_cast<Object*>(object_layout.python_type))) return nullptr;
  const auto* tensor = field_at<TensorPointer>(object, object_layout.python_tensor);
  return tensor == library.undefined_tensor ? nullptr : tensor;
}

void collect_tensors(Object* object, std::vector<TensorPointer>& tensors) {
  collect_nested(object, tensors, 0);
}

}  // namespace numtrace::torch
