#pragma once

#include <cstdint>

#include "trace/fingerprint/fingerprint.h"

namespace numtrace::fp {

// In scalars.
struct Extent {
  int64_t size;
  int64_t stride;
};

// A tensor seen as scalars, in as few dimensions as give the same row-major order.
struct Strided {
  explicit Strided(const TensorView& tensor);

  [[nodiscard]] bool is_contiguous() const { return rank == 0; }

  // Each dimension that is left has two scalars or more, so a 64-bit count bounds the rank.
  static constexpr uint32_t kMaxRank = 64;

  const char* data;
  DType scalar;
  uint32_t scalar_size;
  uint64_t count = 1;
  uint32_t rank = 0;         // 0 if contiguous or empty.
  Extent extents[kMaxRank];  // Innermost first.
};

}  // namespace numtrace::fp
