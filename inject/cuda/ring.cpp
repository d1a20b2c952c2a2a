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

}  // namespace numtrace::cuda
