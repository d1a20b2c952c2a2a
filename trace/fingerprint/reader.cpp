#include "trace/fingerprint/reader.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace numtrace::fp {
namespace {

// A transposed tensor is gathered so many rows at a time that each visit to a column, which
// costs a miss in the TLB, fetches this much of it; unless the buffer would outgrow its limit.
constexpr uint64_t kColumnPieceBytes = 256;
constexpr uint64_t kMaxBufferBytes = uint64_t{4} << 20U;

template <size_t kSize>
void copy_each(char* target, const char* source, int64_t stride, uint64_t count) {
  for (uint64_t i = 0; i < count; ++i, source += stride * int64_t{kSize}) {
    std::memcpy(target + i * kSize, source, kSize);
  }
}

void copy_run(char* target, const char* source, int64_t stride, uint64_t count, size_t size) {
  if (stride == 1) {
    std::memcpy(target, source, count * size);
    return;
  }
  if (size == 1) return copy_each<1>(target, source, stride, count);
  if (size == 2) return copy_each<2>(target, source, stride, count);
  if (size == 4) return copy_each<4>(target, source, stride, count);
  copy_each<8>(target, source, stride, count);
}

}  // namespace

Reader::Reader(const InstructionSet& set, const Strided& tensor, uint64_t begin, uint64_t end)
    : set_(set), tensor_(tensor), gathered_(begin), end_(end) {
  const uint64_t size = tensor.scalar_size;
  if (tensor.is_contiguous()) {
    cursor_ = tensor.data + begin * size;
    ready_ = (end - begin) * size;
    return;
  }
  transposed_ = tensor.rank > 1 && tensor.extents[1].stride == 1 && tensor.extents[0].stride > 1;
  capacity_ = kBatchScalars;
  if (transposed_) {
    capacity_ += std::min(tensor.extents[0].size * kColumnPieceBytes, kMaxBufferBytes) / size;
  }
  capacity_ = std::min(capacity_, end - begin);
  if (capacity_ * size > sizeof small_buffer_) {
    constexpr uint64_t kLine = 64;
    large_buffer_ = std::make_unique_for_overwrite<char[]>(capacity_ * size + kLine);
    buffer_ =
        large_buffer_.get() + kLine - reinterpret_cast<uintptr_t>(large_buffer_.get()) % kLine;
  }
  cursor_ = buffer_;
}

void Reader::refill() {
  const uint64_t size = tensor_.scalar_size;
  std::memmove(buffer_, cursor_, ready_);
  cursor_ = buffer_;
  while (gathered_ < end_ && ready_ < kBatchScalars * size) {
    const uint64_t room = std::min(capacity_ - ready_ / size, end_ - gathered_);
    const uint64_t count = gather(buffer_ + ready_, room);
    gathered_ += count;
    ready_ += count * size;
  }
}

uint64_t Reader::gather(char* target, uint64_t room) const {
  const int64_t size = tensor_.scalar_size;
  const Extent inner = tensor_.extents[0];
  const Extent outer = tensor_.rank > 1 ? tensor_.extents[1] : Extent{1, 0};
  const auto index = static_cast<int64_t>(gathered_);
  const int64_t column = index % inner.size;
  const int64_t row = index / inner.size % outer.size;
  const char* source = tensor_.data + (column * inner.stride + row * outer.stride) * size;
  int64_t rest = index / inner.size / outer.size;
  for (uint32_t d = 2; d < tensor_.rank; rest /= tensor_.extents[d++].size) {
    source += rest % tensor_.extents[d].size * tensor_.extents[d].stride * size;
  }

  int64_t rows = std::min(static_cast<int64_t>(room) / inner.size, outer.size - row);
  if (column != 0 || rows == 0) {
    const uint64_t count = std::min<uint64_t>(room, inner.size - column);
    copy_run(target, source, inner.stride, count, size);
    return count;
  }
  if (transposed_) {
    // Whole cache lines of each column, so that none is fetched twice.
    const int64_t line = 64 / size;
    if (rows > line && row + rows < outer.size) rows -= rows % line;
    set_.transpose({source, inner.stride * size, rows, inner.size, tensor_.scalar_size, target});
    return rows * inner.size;
  }
  for (int64_t r = 0; r < rows; ++r) {
    copy_run(target + r * inner.size * size, source + r * outer.stride * size, inner.stride,
             inner.size, size);
  }
  return rows * inner.size;
}

std::vector<std::byte> row_major_bytes(const Strided& tensor) {
  std::vector<std::byte> bytes(tensor.count * tensor.scalar_size);
  if (instruction_sets().empty()) throw std::runtime_error("this processor lacks SSSE3");
  Reader reader(instruction_sets().front(), tensor, 0, tensor.count);
  for (uint64_t first = 0; first < tensor.count; first += kBatchScalars) {
    const auto count =
        static_cast<uint32_t>(std::min<uint64_t>(kBatchScalars, tensor.count - first));
    std::memcpy(&bytes[first * tensor.scalar_size], reader.next(count),
                size_t{count} * tensor.scalar_size);
  }
  return bytes;
}

}  // namespace numtrace::fp
