#include "inject/torch/python_tensors.h"

#include <bit>

namespace numtrace::torch {
namespace {

using python::api;
using python::Object;

// A container may hold itself.
constexpr int kMaxNesting = 4;

// 0 unless it is a number, or a ctypes object of a pointer's size.
uintptr_t address_in(Object* object) {
  if (python::is_a(object, api.PyLong_Type)) return python::to_number(object);
  if (ctypes_data_type == nullptr || !python::is_a(object, ctypes_data_type)) return 0;
  python::Buffer buffer{};
  if (api.PyObject_GetBuffer(object, &buffer, 0) != 0) python::throw_python_error();
  const uintptr_t address =
      buffer.size == sizeof(uintptr_t) ? field_at<uintptr_t>(buffer.data, 0) : 0;
  api.PyBuffer_Release(&buffer);
  return address;
}

}  // namespace

TensorPointer tensor_of(Object* object) {
  if (!python::is_a(object, std::bit_cast<Object*>(object_layout.python_type))) return nullptr;
  const auto* tensor = field_at<TensorPointer>(object, object_layout.python_tensor);
  return tensor == library.undefined_tensor ? nullptr : tensor;
}

void PythonTensors::add(Object* object, int depth) {
  if (depth > kMaxNesting) return;
  if (const TensorPointer tensor = tensor_of(object)) {
    if ((dispatch_keys(tensor) & object_layout.wrapper_keys) == 0)
      facts_.push_back(inspect(tensor));
  } else if (python::is_a(object, api.PyList_Type)) {
    for (ssize_t i = 0; i < api.PyList_Size(object); ++i)
      add(api.PyList_GetItem(object, i), depth + 1);
  } else if (python::is_a(object, api.PyTuple_Type)) {
    for (ssize_t i = 0; i < api.PyTuple_Size(object); ++i)
      add(api.PyTuple_GetItem(object, i), depth + 1);
  } else if (python::is_a(object, api.PyDict_Type)) {
    Object* value = nullptr;
    for (ssize_t at = 0; api.PyDict_Next(object, &at, nullptr, &value) != 0;) add(value, depth + 1);
  } else if (by_address_ != nullptr) {
    add_pointee(object);
  }
}

void PythonTensors::add_pointee(Object* object) {
  if (auto pointee = by_address_->find(address_in(object))) {
    facts_.push_back(pointee->facts);
    pointees_.push_back(std::move(pointee));
  }
}

}  // namespace numtrace::torch
