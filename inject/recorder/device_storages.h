#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "inject/recorder/per_process.h"
#include "inject/recorder/storage.h"

namespace numtrace {

// Finds the framework's storages in device memory by address, which is all that a kernel's launch
// or a CUDA graph knows of them. It keeps none of them alive.
class DeviceStorages {
 public:
  static DeviceStorages& get() { return PerProcess<DeviceStorages>::get(); }

  void add(const std::shared_ptr<Storage>& storage);
  // The latest storage known to hold this address, or null.
  std::shared_ptr<Storage> holding(const void* address);

  // A captured graph goes on using this storage's memory, under whatever storage wraps it later.
  void add_captured(const std::shared_ptr<Storage>& storage);
  // The one of those that has exactly this memory, or null.
  std::shared_ptr<Storage> captured(const void* base, uint64_t bytes);

 private:
  std::mutex mutex_;
  std::map<const std::byte*, std::weak_ptr<Storage>> by_base_;
  std::map<std::pair<const void*, uint64_t>, std::weak_ptr<Storage>> captured_;
};

}  // namespace numtrace
