#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "inject/torch/tensors.h"

namespace numtrace::torch {

// The host tensors whose data_ptr() the program has asked for, so that a number which it passes to
// a C function can be told to stand for one of them.
class TensorsByAddress {
 public:
  struct Tensor {
    TensorFacts facts;
    std::vector<int64_t> extents;  // What the facts' sizes and strides point to.
    std::weak_ptr<Storage> storage;
  };

  explicit TensorsByAddress(StorageTable& storages) : storages_(storages) {}

  void add(const TensorFacts& facts);
  // The live tensor that begins at this address, or the nearest one that holds it; otherwise null.
  std::shared_ptr<const Tensor> find(uintptr_t address);
  [[nodiscard]] bool empty();

 private:
  bool is_alive(const Tensor& tensor);

  StorageTable& storages_;
  std::mutex mutex_;
  std::map<uintptr_t, std::shared_ptr<const Tensor>> tensors_;
  size_t size_after_sweep_ = 0;
};

}  // namespace numtrace::torch
