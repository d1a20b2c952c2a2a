#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "trace/fingerprint/simd.h"
#include "trace/fingerprint/strided.h"

namespace numtrace::fp {

// Hands out a range of a tensor's scalars in row-major order, in contiguous pieces.
class Reader {
 public:
  Reader(const InstructionSet& set, const Strided& tensor, uint64_t begin, uint64_t end);

  // The next `count` scalars, a batch at most. They are valid until the next call.
  const char* next(uint32_t count) {
    const size_t bytes = size_t{count} * tensor_.scalar_size;
    if (ready_ < bytes) refill();
    ready_ -= bytes;
    cursor_ += bytes;
    return cursor_ - bytes;
  }

 private:
  void refill();
  // Copies some of the next scalars, at most `room`, and says how many.
  uint64_t gather(char* target, uint64_t room) const;

  const InstructionSet& set_;
  const Strided& tensor_;
  uint64_t gathered_;  // Index of the first scalar that is not in the buffer yet.
  uint64_t end_;
  const char* cursor_ = nullptr;
  size_t ready_ = 0;  // Bytes at the cursor.
  bool transposed_ = false;
  uint64_t capacity_ = 0;  // Scalars.
  char* buffer_ = small_buffer_;
  std::unique_ptr<char[]> large_buffer_;
  alignas(64) char small_buffer_[4096];
};

std::vector<std::byte> row_major_bytes(const Strided& tensor);

}  // namespace numtrace::fp
