#include "trace/spool/format.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace numtrace {

uint32_t frame_checksum(uint32_t size_and_type, std::span<const std::byte> payload) {
  return static_cast<uint32_t>(XXH3_64bits(payload.data(), payload.size())) ^ size_and_type;
}

}  // namespace numtrace
