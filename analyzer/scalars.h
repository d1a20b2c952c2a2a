#pragma once

#include <cstring>

#include "analyzer/exact_figures.h"
#include "trace/fingerprint/scalar.h"

namespace numtrace {

// A snapshot as numbers. A complex element is two of them.
class Scalars {
 public:
  explicit Scalars(const Snapshot& snapshot)
      : bytes_(snapshot.bytes),
        dtype_(dtype_info(snapshot.dtype).scalar),
        size_(dtype_info(dtype_).size) {}

  [[nodiscard]] size_t count() const { return bytes_.size() / size_; }
  [[nodiscard]] uint64_t bits(size_t index) const {
    uint64_t word = 0;
    std::memcpy(&word, bytes_.data() + index * size_, size_);
    return word;
  }
  [[nodiscard]] double operator[](size_t index) const { return fp::decode(dtype_, bits(index)); }

 private:
  std::span<const std::byte> bytes_;
  DType dtype_;
  size_t size_;
};

}  // namespace numtrace
