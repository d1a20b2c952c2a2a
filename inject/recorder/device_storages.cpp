#include "inject/recorder/device_storages.h"

namespace numtrace {

void DeviceStorages::add(const std::shared_ptr<Storage>& storage) {
  const auto* base = static_cast<const std::byte*>(storage->base);
  if (base == nullptr) return;  // Empty, or Storage::address_space().
  const std::lock_guard lock(mutex_);
  // Whatever lay inside it has been freed.
  by_base_.erase(by_base_.lower_bound(base), by_base_.lower_bound(base + storage->bytes));
  by_base_[base] = storage;
}

std::shared_ptr<Storage> DeviceStorages::holding(const void* address) {
  const auto* byte = static_cast<const std::byte*>(address);
  const std::lock_guard lock(mutex_);
  auto found = by_base_.upper_bound(byte);
  if (found == by_base_.begin()) return nullptr;
  auto storage = (--found)->second.lock();
  return storage && byte < found->first + storage->bytes ? storage : nullptr;
}

void DeviceStorages::add_captured(const std::shared_ptr<Storage>& storage) {
  const std::lock_guard lock(mutex_);
  captured_[{storage->base, storage->bytes}] = storage;
}

std::shared_ptr<Storage> DeviceStorages::captured(const void* base, uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto found = captured_.find({base, bytes});
  return found == captured_.end() ? nullptr : found->second.lock();
}

}  // namespace numtrace
