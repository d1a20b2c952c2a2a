#pragma once

#include <cstddef>
#include <cstring>

namespace numtrace {

// Moves one member of `count` rows into a column, or back.
inline void strided_copy(std::byte* to, size_t to_stride, const std::byte* from, size_t from_stride,
                         size_t size, size_t count) {
  const auto copy = [&](size_t bytes) __attribute__((always_inline)) {
    for (size_t i = 0; i < count; ++i) {
      std::memcpy(to + i * to_stride, from + i * from_stride, bytes);
    }
  };
  // With a constant size, each copy is one move instead of a call.
  switch (size) {
    case 1:
      return copy(1);
    case 2:
      return copy(2);
    case 4:
      return copy(4);
    case 8:
      return copy(8);
    default:
      return copy(size);
  }
}

}  // namespace numtrace
