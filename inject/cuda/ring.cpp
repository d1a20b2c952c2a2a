#include "inject/cuda/ring.h"

#include <atomic>
#include <cstring>

namespace numtrace::cuda {

bool RingReader::next(fp::Result& result) {
  while (true) {
    const fp::Result& slot = slots_[passed_ % size_];
    const uint64_t number = passed_ + 1;
    const uint64_t finished = __atomic_load_n(&slot.finished, __ATOMIC_ACQUIRE);
    if (finished < number) return false;
    ++passed_;
    std::memcpy(&result, &slot, sizeof result);
    std::atomic_thread_fence(std::memory_order_acquire);
    if (finished == number && __atomic_load_n(&slot.begun, __ATOMIC_RELAXED) == number) return true;
  }
}

void read_rows(std::span<const uint32_t> ring, const fp::Result& result, uint32_t count,
               std::vector<RowSignature>& rows) {
  rows.resize(count);
  uint64_t checksum = 0;
  for (uint64_t i = 0; i < uint64_t{count} * fp::kRowWords; ++i) {
    const uint32_t word =
        __atomic_load_n(&ring[(result.first_row_word + i) & (ring.size() - 1)], __ATOMIC_RELAXED);
    std::memcpy(reinterpret_cast<std::byte*>(rows.data()) + i * sizeof word, &word, sizeof word);
    checksum += fp::mix(i, word);
  }
  if (checksum != result.row_checksum) rows.clear();
}

}  // namespace numtrace::cuda
