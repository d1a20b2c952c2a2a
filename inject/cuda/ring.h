#pragma once

#include <cstdint>
#include <span>
#include <vector>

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

// Copies a result's `count` rows out of the ring of rows. Leaves none if they have been
// overwritten.
void read_rows(std::span<const uint32_t> ring, const fp::Result& result, uint32_t count,
               std::vector<RowSignature>& rows);

}  // namespace numtrace::cuda
