// The fingerprint on a GPU. A block sums one span, a batch at a time: each thread adds up a strip
// of one tile, then one column of the batch. The last block of a group to finish sums the group,
// and the last of those the tensor, so no block waits for another.
//
// The tests also compile this file for the host. Keep to barriers and atomics, and use no local
// memory: a launch that needs more of it makes the driver synchronise.

#include "trace/fingerprint/kernel.h"

namespace numtrace::fp {
namespace {

constexpr uint32_t kStrips = kColumns / kStripColumns;
static_assert(kBlockThreads == kLaneCount * kColumns && kMaxBands <= kGroupSpans);

struct BlockState {
  union {
    double tiles[kBatchTiles][kBlockThreads + 1];  // By lane and column; padded to spread banks.
    Partial cells[kGroupSpans];
  };
  Tally tallies[kBlockThreads];
  Partial partial;
  Memory memory;
  Job job;
  Extent extents[Strided::kMaxRank];
  Result* slot;
  uint32_t replay;
  bool proceed;  // Thread 0's decision for the whole block.
};
__shared__ BlockState block;

__device__ __forceinline__ Tally& own_tally() { return block.tallies[threadIdx.x]; }

template <class T>
__device__ __forceinline__ int64_t offset_in(T index) {
  int64_t offset = 0;
#pragma unroll 1
  for (uint32_t d = 0; d + 1 < block.job.rank; ++d) {
    const auto size = static_cast<T>(block.extents[d].size);
    offset += static_cast<int64_t>(index % size) * block.extents[d].stride;
    index /= size;
  }
  return offset + static_cast<int64_t>(index) * block.extents[block.job.rank - 1].stride;
}

__device__ __forceinline__ int64_t offset_of(uint64_t index) {
  if (block.job.rank == 0) return static_cast<int64_t>(index);
  return block.job.count <= UINT32_MAX ? offset_in(static_cast<uint32_t>(index)) : offset_in(index);
}

// Eight consecutive scalars of kSize bytes, as the words that are hashed.
template <uint32_t kSize>
struct Row {
  uint64_t words[kSize];

  [[nodiscard]] __device__ __forceinline__ uint64_t bits(uint32_t column) const {
    return (words[column * kSize / 8] >> (8 * (column * kSize % 8))) & (~0ULL >> (64 - 8 * kSize));
  }

  // Moves all scalars down by one. Indexing by a variable would put the words in local memory.
  __device__ __forceinline__ void push(uint64_t last) {
#pragma unroll
    for (uint32_t w = 0; w < kSize; ++w) {
      const uint64_t above = w + 1 < kSize ? words[(w + 1) % kSize] : last;
      words[w] = kSize == 8 ? above : (words[w] >> (8 * kSize % 64)) | (above << (64 - 8 * kSize));
    }
  }
};

// Scalars past the end of the tensor are zero, and are not read.
template <uint32_t kSize>
__device__ __forceinline__ Row<kSize> load_row(uint64_t index) {
  Row<kSize> row{};
  const Job& job = block.job;
  if (index >= job.count) return row;
  const auto* data = reinterpret_cast<const char*>(job.data);
  const int64_t offset = offset_of(index);
  const bool whole = index + kStripColumns <= job.count;
  // Whether the eight lie in one run of the innermost dimension.
  const bool one_run = job.rank <= 1 || block.extents[0].size % kStripColumns == 0;
  const int64_t stride = job.rank == 0 ? 1 : block.extents[0].stride;
  const char* first = data + offset * kSize;
  if (whole && one_run && stride == 1 &&
      reinterpret_cast<uintptr_t>(first) % lesser(16U, 8 * kSize) == 0) {
    if constexpr (kSize == 1) row.words[0] = __ldg(reinterpret_cast<const uint64_t*>(first));
#pragma unroll
    for (uint32_t w = 0; w + 1 < kSize; w += 2) {
      const ulonglong2 pair = __ldg(reinterpret_cast<const ulonglong2*>(first) + w / 2);
      row.words[w] = pair.x;
      row.words[w + 1] = pair.y;
    }
    return row;
  }
#pragma unroll 1
  for (uint32_t c = 0; c < kStripColumns; ++c) {
    if (index + c >= job.count) {
      row.push(0);
    } else {
      row.push(load_bits(data, one_run ? offset + c * stride : offset_of(index + c), kSize));
    }
  }
  return row;
}

// One thread's work on the strips of a span. Real is float where that holds every value.
template <uint32_t kSize, class Real>
class StripSums {
 public:
  __device__ __forceinline__ explicit StripSums(DType scalar)
      : scalar_(scalar), limit_(static_cast<Real>(mask_limit(scalar))) {}

  // Leaves the strip's column sums in its tile's row of `block.tiles`.
  __device__ __forceinline__ void add_strip(uint64_t tile, uint32_t strip, double* out) {
    double* own = out + strip * kStripColumns;
    double sketch[kStripColumns] = {};
    double sums[kStripColumns] = {};
    double squares[kStripColumns] = {};
#pragma unroll
    for (uint32_t c = 0; c < kStripColumns; ++c) own[kMaskLane * kColumns + c] = 0;

    const uint64_t count = block.job.count;
    const uint64_t end = lesser(divide_up(count, kColumns) * kColumns, (tile + 1) * kTileScalars);
    uint64_t index = tile * kTileScalars + strip * kStripColumns;
    uint64_t signs = strip_signs(tile, strip);
#pragma unroll 1
    for (; index < end; index += kColumns, signs >>= kStripColumns) {
      const Row<kSize> row = load_row<kSize>(index);
#pragma unroll
      for (uint32_t w = 0; w < kSize; ++w) hash_ += mix(index / 8 * kSize + w, row.words[w]);
      Real values[kStripColumns];
      classify(row, index, values, own + kMaskLane * kColumns);
#pragma unroll
      for (uint32_t c = 0; c < kStripColumns; ++c) {
        const double x = values[c];
        sketch[c] += reinterpret_bits<double>(reinterpret_bits<uint64_t>(x) ^ (signs >> c << 63U));
        sums[c] += x;
        // The square of a float is exact, so fusing changes nothing there.
        squares[c] = sizeof(Real) == 4 ? fma(x, x, squares[c]) : squares[c] + __dmul_rn(x, x);
      }
    }

    const uint32_t bucket = strip * kStripColumns + tile_rotation(tile);
#pragma unroll
    for (uint32_t c = 0; c < kStripColumns; ++c) {
      out[(bucket + c) % kColumns] = sketch[c];
      own[kSumLane * kColumns + c] = sums[c];
      own[kSquareLane * kColumns + c] = squares[c];
    }
  }

  [[nodiscard]] __device__ __forceinline__ Tally tally() const {
    return {hash_, 0, 0, 0, 0, 0, 0, min_, max_, min_magnitude_};
  }

 private:
  // Tallies a row, and gives its values with zeros for those that are not ordinary.
  __device__ __forceinline__ void classify(const Row<kSize>& row, uint64_t index,
                                           Real (&values)[kStripColumns], double* mask_sums) {
    const auto inf = static_cast<Real>(infinity());
    uint32_t special = 0;
    const auto present = static_cast<uint32_t>(
        lesser<uint64_t>(kStripColumns, greater(block.job.count, index) - index));
#pragma unroll
    for (uint32_t c = 0; c < kStripColumns; ++c) {
      const auto x = static_cast<Real>(decode(scalar_, row.bits(c)));
      const bool ordinary = x > limit_ && x < inf;
      if (c < present && !ordinary) special |= 1U << c;
      values[c] = c < present && ordinary ? x : 0;
      if (c < present && ordinary) {
        min_ = fmin(min_, x);
        max_ = fmax(max_, x);
        if (x != 0) min_magnitude_ = fmin(min_magnitude_, fabs(x));
      }
    }
    Row<kSize> rest = row;
#pragma unroll 1
    for (uint32_t c = 0; special >> c != 0; ++c, rest.push(0)) {
      if (((special >> c) & 1U) == 0) continue;
      mask_sums[c] += count_special(own_tally(), index + c, decode(scalar_, rest.bits(0)));
    }
  }

  DType scalar_;
  Real limit_;
  uint64_t hash_ = 0;
  Real min_ = static_cast<Real>(infinity());
  Real max_ = -min_;
  Real min_magnitude_ = min_;
};

// A thread loads one row at a time, which is too little to keep the memory busy.
__device__ __forceinline__ void prefetch_batch([[maybe_unused]] uint64_t first,
                                               [[maybe_unused]] uint64_t end) {
#ifdef __CUDA_ARCH__
  const Job& job = block.job;
  if (job.rank != 0) return;
  constexpr uint32_t kLine = 64;
  const uint64_t last = job.data + lesser(end, first + kBatchScalars) * job.scalar_size;
#pragma unroll 1
  for (uint64_t at = job.data + first * job.scalar_size + threadIdx.x * kLine; at < last;
       at += kBlockThreads * kLine) {
    asm volatile("prefetch.global.L2 [%0];" : : "l"(at));
  }
#endif
}

// Leaves the span's column sums in the first row of `block.tiles`.
template <uint32_t kSize, class Real>
__device__ __forceinline__ void sum_span_as(DType scalar, uint64_t begin, uint64_t end) {
  const uint32_t thread = threadIdx.x;
  StripSums<kSize, Real> strips(scalar);
  double column = 0;
  for (uint64_t first = begin; first < end; first += kBatchScalars) {
    prefetch_batch(first + kBatchScalars, end);
    const auto tiles =
        static_cast<uint32_t>(lesser<uint64_t>(kBatchTiles, divide_up(end - first, kTileScalars)));
    if (const uint32_t tile = thread / kStrips; tile < tiles) {
      strips.add_strip(first / kTileScalars + tile, thread % kStrips, block.tiles[tile]);
    }
    __syncthreads();
    for (uint32_t tile = 0; tile < tiles; ++tile) column += block.tiles[tile][thread];
    __syncthreads();
  }
  block.tiles[0][thread] = column;
  merge(own_tally(), strips.tally());
}

__device__ __forceinline__ void merge_tallies(uint32_t count) {
  for (uint32_t half = count / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) merge(block.tallies[threadIdx.x], block.tallies[threadIdx.x + half]);
  }
  if (threadIdx.x == 0) block.partial.tally = block.tallies[0];
  __syncthreads();
}

// Leaves the span's result in `block.partial`.
__device__ __forceinline__ void sum_span(uint64_t begin, uint64_t end) {
  const uint32_t thread = threadIdx.x;
  const Job& job = block.job;
  prefetch_batch(begin, end);
  own_tally() = empty_tally();
  if (job.scalar == DType::float32) {
    sum_span_as<4, float>(DType::float32, begin, end);
  } else if (job.scalar == DType::bfloat16) {
    sum_span_as<2, float>(DType::bfloat16, begin, end);
  } else if (job.scalar == DType::float16) {
    sum_span_as<2, float>(DType::float16, begin, end);
  } else if (job.scalar_size == 1) {
    sum_span_as<1, float>(job.scalar, begin, end);
  } else if (job.scalar_size == 2) {
    sum_span_as<2, float>(job.scalar == DType::int16 ? DType::int16 : DType::uint16, begin, end);
  } else if (job.scalar_size == 4) {
    sum_span_as<4, double>(job.scalar == DType::int32 ? DType::int32 : DType::uint32, begin, end);
  } else {
    sum_span_as<8, double>(job.scalar, begin, end);
  }
  __syncthreads();
  if (thread < kColumns) {
    double& bucket = block.partial.sums[thread];
    bucket = job.count <= kSketchBuckets ? 0 : block.tiles[0][thread];
    if (job.count <= kSketchBuckets && thread < job.count) {
      const auto* data = reinterpret_cast<const char*>(job.data);
      bucket = decode(job.scalar, load_bits(data, offset_of(thread), job.scalar_size));
    }
  } else if (thread % kColumns == 0) {
    block.partial.sums[folded_index(thread / kColumns)] = fold_columns(&block.tiles[0][thread]);
  }
  merge_tallies(kBlockThreads);
}

// A word for each thread. Volatile keeps this from a cache that other blocks do not see.
template <class T>
__device__ __forceinline__ void copy_out(T& to, const T& from) {
  static_assert(sizeof(T) <= 8 * kBlockThreads);
  if (threadIdx.x >= sizeof(T) / 8) return;
  reinterpret_cast<volatile uint64_t*>(&to)[threadIdx.x] =
      load_as<uint64_t>(reinterpret_cast<const char*>(&from), threadIdx.x);
}

// Stores `block.partial` as the own one of `count` cells. The block that comes last gets their
// sum in its place, and true.
__device__ __forceinline__ bool sum_if_last(uint32_t first_cell, uint32_t count, uint32_t own) {
  if (count == 1) return true;
  const uint32_t thread = threadIdx.x;
  Partial* cells = block.memory.partials + first_cell;
  copy_out(cells[own], block.partial);
  __threadfence();
  __syncthreads();
  // The counter wraps to zero with the last arrival, ready for the next launch or replay.
  if (thread == 0)
    block.proceed = atomicInc(block.memory.arrivals + first_cell, count - 1) == count - 1;
  __syncthreads();
  if (!block.proceed) return false;
  __threadfence();

  constexpr uint32_t kWords = sizeof(Partial) / 8;
  for (uint32_t w = thread; w < count * kWords; w += kBlockThreads) {
    const uint64_t word = __ldcg(reinterpret_cast<const uint64_t*>(cells) + w);
    memcpy(reinterpret_cast<uint64_t*>(block.cells) + w, &word, sizeof word);
  }
  __syncthreads();
  if (thread < kGroupSpans)
    own_tally() = thread < count ? block.cells[thread].tally : empty_tally();
  if (thread < kSumCount) {
    double sum = 0;
    for (uint32_t cell = 0; cell < count; ++cell) sum += block.cells[cell].sums[thread];
    block.partial.sums[thread] = sum;
  }
  merge_tallies(kGroupSpans);
  return true;
}

__device__ __forceinline__ void publish() {
  const Memory& memory = block.memory;
  uint64_t number = 0;
  if (threadIdx.x == 0) {
    number = atomicAdd(reinterpret_cast<unsigned long long*>(memory.results), 1ULL) + 1;
    block.slot = memory.ring + (number - 1) % memory.ring_size;
    *static_cast<volatile uint64_t*>(&block.slot->begun) = number;
    __threadfence_system();
    block.slot->key = block.job.key;
    block.slot->replay = block.replay;
    if (block.job.site != kNoSite) memory.replays[block.job.site] = block.replay + 1;
  }
  __syncthreads();
  copy_out(block.slot->total, block.partial);
  __threadfence_system();
  __syncthreads();
  if (threadIdx.x != 0) return;
  __threadfence_system();
  *static_cast<volatile uint64_t*>(&block.slot->finished) = number;
}

__device__ __forceinline__ void run_job() {
  const Job& job = block.job;
  const Tree tree(job.count);
  const uint32_t span = blockIdx.x - job.first_block;
  sum_span(span * tree.span_scalars, lesser(job.count, (span + 1) * tree.span_scalars));
  const uint32_t first = span / kGroupSpans * kGroupSpans;
  if (sum_if_last(job.first_cell + first, lesser(tree.spans - first, kGroupSpans), span - first) &&
      sum_if_last(job.first_cell + tree.spans, group_count(tree), span / kGroupSpans)) {
    publish();
  }
}

template <class Jobs>
__device__ __forceinline__ void run_block(const Jobs& arguments) {
  if (arguments.job_count == 0) return;
  if (threadIdx.x == 0) {
    uint32_t low = 0;
    for (uint32_t high = arguments.job_count; high - low > 1;) {
      const uint32_t middle = (low + high) / 2;
      const bool reached = arguments.jobs[middle].first_block <= blockIdx.x;
      low = reached ? middle : low;
      high = reached ? high : middle;
    }
    const Job& job = arguments.jobs[low];
    const Memory& memory = arguments.memory;
    block.job = job;
    block.memory = memory;
    for (uint32_t d = 0; d < job.rank; ++d)
      block.extents[d] = arguments.extents[job.first_extent + d];
    block.replay = job.site == kNoSite ? 0 : memory.replays[job.site];
    const uint64_t granted = job.site == kNoSite ? permit(job.key, 1) : memory.permits[job.site];
    block.proceed = granted >> 32U == job.key && block.replay < static_cast<uint32_t>(granted);
  }
  __syncthreads();
  if (block.proceed) run_job();
}

}  // namespace

extern "C" __global__ void __launch_bounds__(kBlockThreads, 3)
    numtrace_fingerprint_few(const __grid_constant__ FewJobs arguments) {
  run_block(arguments);
}

extern "C" __global__ void __launch_bounds__(kBlockThreads, 3)
    numtrace_fingerprint_many(const __grid_constant__ ManyJobs arguments) {
  run_block(arguments);
}

}  // namespace numtrace::fp
