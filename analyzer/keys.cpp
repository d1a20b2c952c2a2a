#include "analyzer/keys.h"

#include <bit>
#include <cmath>

namespace numtrace {

uint64_t similarity_key(const Fingerprint& fingerprint, DType dtype) {
  if (!is_floating(dtype)) return fingerprint.hash;
  uint64_t signs = 0;
  for (const double projection : fingerprint.sketch) signs = 2 * signs + (projection < 0 ? 1 : 0);
  // The exponent and two bits of the significand. The factor moves round numbers off the edges.
  constexpr unsigned kFinerBits = 50;
  const uint64_t size = std::bit_cast<uint64_t>(fingerprint.sum_squares * 1.1) >> kFinerBits;
  return combine_keys(combine_keys(signs, size), fingerprint.count);
}

}  // namespace numtrace
