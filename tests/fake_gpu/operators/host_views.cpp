#include "tests/fake_gpu/operators/operators.h"

namespace fake_gpu {
namespace {

// A kernel's launch takes the value that a CPU scalar has at that time.
Tensor freeze(const Tensor& tensor) {
  Tensor copy = tensor.clone();
  if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) {
    copy.unsafeGetTensorImpl()->set_wrapped_number(true);
  }
  return copy;
}

Tensor alias_on_host(const Tensor& tensor) {
  const at::TensorOptions options(tensor.scalar_type());
  if (tensor.numel() == 0) return at::empty(tensor.sizes(), options);
  void* data = const_cast<void*>(tensor.const_data_ptr());
  Tensor alias = at::from_blob(data, tensor.sizes(), tensor.strides(), options);
  alias._set_conj(tensor.is_conj());
  alias._set_neg(tensor.is_neg());
  return alias;
}

void store_tensor(Tensor target, const Tensor& source) {
  if (!target.defined() || !source.defined() || target.numel() == 0 || target.is_same(source))
    return;
  // Efficient attention pads its logsumexp, and leaves the padding as it was.
  if (target.dim() > 0 && target.dim() == source.dim() && target.size(-1) > source.size(-1)) {
    target = target.narrow(-1, 0, source.size(-1));
  }
  target.copy_(source.reshape(target.sizes()));
}

}  // namespace

IValue map_tensors(const IValue& value, const std::function<Tensor(const Tensor&)>& function) {
  if (value.isTensor()) return value.toTensor().defined() ? function(value.toTensor()) : value;
  if (!value.isList()) return value;
  c10::impl::GenericList mapped(value.toList().elementType());
  for (const IValue& element : value.toListRef()) mapped.push_back(map_tensors(element, function));
  return mapped;
}

IValue host_view(const IValue& value) {
  if (value.isDevice()) return c10::Device(c10::kCPU);
  return map_tensors(value, [](const Tensor& tensor) {
    return tensor.is_cuda() ? alias_on_host(tensor) : freeze(tensor);
  });
}

void store(const IValue& target, const IValue& source) {
  if (target.isTensor() && source.isTensor()) store_tensor(target.toTensor(), source.toTensor());
  if (!target.isTensorList()) return;
  for (size_t i = 0; i < target.toListRef().size(); ++i) {
    store(target.toListRef()[i], source.toListRef().at(i));
  }
}

}  // namespace fake_gpu
