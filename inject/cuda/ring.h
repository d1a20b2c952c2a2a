#pragma once

#include <cstdint>

#include "trace/fingerprint/kernel.h"

namespace numtrace::cuda {

// The host's side of the ring that kernels write their results to. It calls no CUDA.
class RingReader {
 public:
  RingReader(const fp::Result* slots, uint32_t size) : slots_(slots), size_(size) {}

  // False if the next result has not arrived. Steps over those that were overwritten.
  bool next(fp::Result& result);

  // Results read or overwritten so far.
  [[nodiscard]] uint64_t passed() const { return passed_; }

 private:
  const fp::Result* slots_;
  uint32_t size_;
  uint64_t passed_ = 0;
};

}  // namespace numtrace::cuda
