#include "trace/view_flags.h"

#include <cstring>

namespace numtrace {

void apply_view_flags(const Layout& layout, std::span<std::byte> elements) {
  if (layout.flags == 0) return;
  const size_t size = dtype_info(dtype_info(layout.dtype).scalar).size;
  const bool negative = (layout.flags & kLayoutNegative) != 0;
  const bool conjugate = (layout.flags & kLayoutConjugate) != 0 && is_complex(layout.dtype);
  for (size_t scalar = 0; scalar < elements.size() / size; ++scalar) {
    const bool is_conjugated = conjugate && scalar % 2 == 1;
    if (negative == is_conjugated) continue;
    uint64_t bits = 0;
    std::memcpy(&bits, &elements[scalar * size], size);
    bits = is_floating(layout.dtype) ? bits ^ (uint64_t{1} << (8 * size - 1)) : 0 - bits;
    std::memcpy(&elements[scalar * size], &bits, size);
  }
}

}  // namespace numtrace
