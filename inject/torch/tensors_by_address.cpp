#include "inject/torch/tensors_by_address.h"

namespace numtrace::torch {

void TensorsByAddress::add(const TensorFacts& facts) {
  const std::shared_ptr<Storage> storage = storages_.find(facts.storage);
  storage->address_taken = true;
  auto tensor = std::make_shared<Tensor>(Tensor{facts, {}, storage});
  std::vector<int64_t>& extents = tensor->extents;
  extents.assign(facts.sizes.begin(), facts.sizes.end());
  extents.insert(extents.end(), facts.strides.begin(), facts.strides.end());
  tensor->facts.sizes = std::span(extents).first(facts.sizes.size());
  tensor->facts.strides = std::span(extents).last(facts.sizes.size());

  const std::lock_guard lock(mutex_);
  tensors_[reinterpret_cast<uintptr_t>(facts.data)] = std::move(tensor);
  if (tensors_.size() <= 2 * size_after_sweep_) return;
  std::erase_if(tensors_, [&](const auto& entry) { return !is_alive(*entry.second); });
  size_after_sweep_ = tensors_.size();
}

std::shared_ptr<const TensorsByAddress::Tensor> TensorsByAddress::find(uintptr_t address) {
  const std::lock_guard lock(mutex_);
  for (auto after = tensors_.upper_bound(address); after != tensors_.begin();) {
    const auto& [start, tensor] = *std::prev(after);
    if (is_alive(*tensor)) {
      const TensorLayout layout(tensor->facts.layout, tensor->facts.sizes, tensor->facts.strides);
      return address - start < layout.region.end ? tensor : nullptr;
    }
    tensors_.erase(std::prev(after));
  }
  return nullptr;
}

bool TensorsByAddress::empty() {
  const std::lock_guard lock(mutex_);
  return tensors_.empty();
}

bool TensorsByAddress::is_alive(const Tensor& tensor) {
  const std::shared_ptr<Storage> storage = tensor.storage.lock();
  return storage && storages_.is_current(tensor.facts.storage, *storage);
}

}  // namespace numtrace::torch
