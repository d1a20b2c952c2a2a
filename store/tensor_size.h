#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "trace/dtype.h"

namespace numtrace {

// Nothing if a size is negative or the product does not fit.
inline std::optional<uint64_t> tensor_bytes(DType dtype, std::span<const int64_t> sizes) {
  int64_t bytes = dtype_info(dtype).size;
  for (const int64_t size : sizes) {
    if (size < 0 || __builtin_mul_overflow(bytes, size, &bytes)) return std::nullopt;
  }
  return bytes;
}

}  // namespace numtrace
