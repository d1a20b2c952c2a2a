#pragma once

// Fetches a tensor's scalars eight at a time.

#include "trace/fingerprint/gpu/block.h"

namespace numtrace::fp {
namespace {

// Eight consecutive scalars of up to four bytes, as the words that are hashed.
template <uint32_t kSize>
struct Octet {
  uint64_t words[kSize];

  [[nodiscard]] NUMTRACE_DEVICE uint32_t bits(uint32_t column) const {
    const uint64_t word = words[column * kSize / 8];
    const auto half = opaque(static_cast<uint32_t>(word >> (8 * (column * kSize & 4U))));
    return (half >> (8 * (column * kSize % 4))) & (UINT32_MAX >> (32 - 8 * kSize));
  }

  // Moves all scalars down by one. Indexing by a variable would put the words in local memory.
  NUMTRACE_DEVICE void push(uint64_t last) {
#pragma unroll
    for (uint32_t w = 0; w < kSize; ++w) {
      const uint64_t above = w + 1 < kSize ? words[(w + 1) % kSize] : last;
      words[w] = (words[w] >> (8 * kSize)) | (above << (64 - 8 * kSize));
    }
  }
};

template <uint32_t kSize>
constexpr uint32_t kOctetAlignment = kSize == 1 ? 8 : 16;

template <uint32_t kSize>
NUMTRACE_DEVICE Octet<kSize> load_aligned(const char* first) {
  Octet<kSize> octet;
  if constexpr (kSize == 1) octet.words[0] = __ldg(reinterpret_cast<const uint64_t*>(first));
#pragma unroll
  for (uint32_t w = 0; w + 1 < kSize; w += 2) {
    const ulonglong2 pair = __ldg(reinterpret_cast<const ulonglong2*>(first) + w / 2);
    octet.words[w] = pair.x;
    octet.words[w + 1] = pair.y;
  }
  return octet;
}

NUMTRACE_DEVICE uint64_t load_scalar(const char* address, uint32_t size) {
  if (size == 1) return __ldg(reinterpret_cast<const uint8_t*>(address));
  if (size == 2) return __ldg(reinterpret_cast<const uint16_t*>(address));
  if (size == 4) return __ldg(reinterpret_cast<const uint32_t*>(address));
  return __ldg(reinterpret_cast<const uint64_t*>(address));
}

// Where a scalar lies, and how many follow at the innermost stride, itself included.
struct Run {
  const char* first;
  int32_t length;  // Long runs are cut short.
};

// These give the quotient, or one less. A division would take many instructions and registers.
NUMTRACE_DEVICE uint32_t rough_quotient(uint32_t number, const Dimension& divisor) {
  return static_cast<uint32_t>((number * (divisor.reciprocal >> 32U)) >> 32U);
}
NUMTRACE_DEVICE uint64_t rough_quotient(uint64_t number, const Dimension& divisor) {
  return __umul64hi(number, divisor.reciprocal);
}

// Index must hold the tensor's count, unless the tensor is contiguous.
template <class Index>
NUMTRACE_DEVICE Run run_at(uint64_t index) {
  const Job& job = block.job;
  const uint64_t count = reread(job.count);
  if (index >= count) return {nullptr, 0};
  Run run{reinterpret_cast<const char*>(reread(job.data)),
          static_cast<int32_t>(lesser<uint64_t>(count - index, INT32_MAX))};
  if (reread(job.rank) == 0) return {run.first + index * reread(job.scalar_size), run.length};
  auto rest = static_cast<Index>(index);
#pragma unroll 1
  for (uint32_t d = 0; d < reread(job.rank); ++d) {
    const Dimension& dimension = block.dimensions[d];
    const auto size = static_cast<Index>(dimension.size);
    Index quotient = rough_quotient(rest, dimension);
    Index place = rest - quotient * size;
    if (place >= size) {
      place -= size;
      ++quotient;
    }
    if (d == 0) run.length = static_cast<int32_t>(lesser<Index>(size - place, INT32_MAX));
    run.first += static_cast<int64_t>(place) * dimension.stride;
    rest = quotient;
  }
  return run;
}

// The scalar at `index`, where `run` stands unless it is used up. Zero past the tensor's end.
template <class Index>
NUMTRACE_DEVICE uint64_t next_scalar(Run& run, uint64_t index, uint32_t size) {
  if (run.length <= 0) run = run_at<Index>(index);
  if (run.length <= 0) return 0;
  const uint64_t bits = load_scalar(run.first, size);
  if (--run.length > 0) run.first += reread(block.dimensions[0].stride);
  return bits;
}

// Walks a contiguous tensor whose octets are aligned.
template <uint32_t kSize>
struct AlignedCursor {
  static constexpr int kUnroll = kTileRows;

  NUMTRACE_DEVICE Octet<kSize> take(auto /*index*/, uint32_t step) {
    next += step * kSize;
    return load_aligned<kSize>(next - step * kSize);
  }

  const char* next;
};

// Walks any tensor whose job `is_walkable`, and divides only where a run of the innermost dimension
// ends.
template <uint32_t kSize>
class Cursor {
 public:
  static constexpr int kUnroll = 1;

  // `index()` gives that of the first scalar, which must be `step` higher in the next call. Scalars
  // past the tensor's end are zero.
  NUMTRACE_DEVICE Octet<kSize> take(auto index, uint32_t step) {
    if (run_.length <= 0) run_ = run_at<uint32_t>(index());
    const int64_t stride = reread(block.dimensions[0].stride);
    const Octet<kSize> octet =
        run_.length >= int32_t{kStripColumns} ? within_run(stride) : across_runs(index());
    run_.length -= static_cast<int32_t>(step);
    if (run_.length > 0) run_.first += step * reread(block.dimensions[0].stride);
    return octet;
  }

 private:
  [[nodiscard]] NUMTRACE_DEVICE Octet<kSize> within_run(int64_t stride) const {
    if (stride == kSize && reinterpret_cast<uintptr_t>(run_.first) % kOctetAlignment<kSize> == 0) {
      return load_aligned<kSize>(run_.first);
    }
    Octet<kSize> octet{};
    const char* address = run_.first;
#pragma unroll
    for (uint32_t c = 0; c < kStripColumns; ++c, address = opaque(address + stride)) {
      octet.words[c * kSize / 8] |= load_scalar(address, kSize) << (8 * (c * kSize % 8));
    }
    return octet;
  }

  [[nodiscard]] NUMTRACE_DEVICE Octet<kSize> across_runs(uint64_t index) const {
    Octet<kSize> octet{};
    Run run = run_;
#pragma unroll 1
    for (uint32_t c = 0; c < kStripColumns; ++c)
      octet.push(next_scalar<uint32_t>(run, index + c, kSize));
    return octet;
  }

  Run run_{nullptr, 0};
};

// Starts fetching a quarter of one of the span's tiles, if the tensor is contiguous: the threads'
// own loads are too few to keep the memory busy.
NUMTRACE_DEVICE void prefetch_strip(uint32_t tile, uint32_t quarter, uint32_t scalar_size) {
  if (tile >= block.share.whole_tiles) return;
  const uint32_t bytes = kTileScalars / kStrips * scalar_size;
  [[maybe_unused]] const char* first =
      block.share.data + uint64_t{tile * kStrips + quarter} * bytes;
#ifdef __CUDA_ARCH__
  for (uint32_t byte = 0; byte < bytes; byte += 64) {
    asm volatile("prefetch.global.L2 [%0];" : : "l"(first + byte));
  }
#endif
}

}  // namespace
}  // namespace numtrace::fp
