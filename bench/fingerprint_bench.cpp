// The fingerprint's speed as ratios to XXH3, which is compiled for this processor too. Each
// iteration runs both, so that a busy machine slows them alike, and all but the threads are timed
// by the CPU.

#define XXH_INLINE_ALL
#include <benchmark/benchmark.h>
#include <xxhash.h>

#include <array>
#include <cmath>
#include <ctime>
#include <random>
#include <thread>
#include <vector>

#include "trace/fingerprint/rows.h"

namespace numtrace {
namespace {

constexpr int64_t kLargeBytes = int64_t{256} << 20U;

// Pairs of bfloat16 numbers near 1, which are also float32 numbers near 1. They begin at a cache
// line, as PyTorch's tensors do.
const void* numbers() {
  alignas(64) static std::array<uint32_t, kLargeBytes / 4> words;
  if (words[0] == 0) {
    std::minstd_rand random(1);
    for (uint32_t& word : words) word = (2 * random() & 0x80FF80FFU) | 0x3F003F00U;
  }
  return words.data();
}

double seconds_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

template <class Work>
double seconds_for(Work work, clockid_t clock = CLOCK_THREAD_CPUTIME_ID) {
  const double start = seconds_on(clock);
  benchmark::DoNotOptimize(work());
  return seconds_on(clock) - start;
}

void large(benchmark::State& state, DType dtype) {
  const void* data = numbers();
  const int64_t rows = 8192;
  const int64_t columns = kLargeBytes / rows / dtype_info(dtype).size;
  const std::array sizes{rows, columns};
  const std::array<int64_t, 2> by_row{columns, 1};
  const std::array<int64_t, 2> by_column{1, rows};
  const TensorView plain{data, dtype, 2, sizes.data(), by_row.data()};
  const TensorView turned{data, dtype, 2, sizes.data(), by_column.data()};
  const auto cores = static_cast<int>(std::thread::hardware_concurrency());
  double xxh3 = INFINITY;
  double contiguous = INFINITY;
  double transposed = INFINITY;
  double threaded = INFINITY;
  while (state.KeepRunning()) {
    xxh3 = std::min(xxh3, seconds_for([&] { return XXH3_64bits(data, kLargeBytes); }));
    contiguous = std::min(contiguous, seconds_for([&] { return fingerprint(plain); }));
    transposed = std::min(transposed, seconds_for([&] { return fingerprint(turned); }));
    threaded =
        std::min(threaded, seconds_for([&] { return fingerprint(plain, cores); }, CLOCK_MONOTONIC));
  }
  state.counters["GB/s"] = kLargeBytes / contiguous / 1e9;
  state.counters["speed/xxh3"] = xxh3 / contiguous;
  state.counters["transposed/contiguous"] = transposed / contiguous;
  state.counters["speedup_all_cores"] = contiguous / threaded;
}
BENCHMARK_CAPTURE(large, float32, DType::float32)->Iterations(7)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(large, bfloat16, DType::bfloat16)->Iterations(7)->Unit(benchmark::kMillisecond);

// Tensors that are in the cache, as an operator's results are.
void with_rows(benchmark::State& state, DType dtype) {
  constexpr int kRepeats = 200;
  const std::array sizes{state.range(0), state.range(1)};
  const std::array<int64_t, 2> strides{sizes[1], 1};
  const TensorView view{numbers(), dtype, 2, sizes.data(), strides.data()};
  std::vector<RowSignature> rows(sizes[0]);
  const auto repeated = [](auto work) {
    return seconds_for([&] {
      for (int i = 0; i < kRepeats; ++i) work();
      return 0;
    });
  };
  double whole = INFINITY;
  double signing = INFINITY;
  while (state.KeepRunning()) {
    whole = std::min(whole, repeated([&] { benchmark::DoNotOptimize(fingerprint(view)); }));
    signing = std::min(signing, repeated([&] { sign_rows(view, rows); }));
  }
  state.counters["fingerprint_ns"] = whole / kRepeats * 1e9;
  state.counters["rows/fingerprint"] = signing / whole;
}
void row_shapes(benchmark::internal::Benchmark* cases) {
  cases->Args({1, 576})->Args({576, 64})->Args({64, 1536})->Iterations(9);
}
BENCHMARK_CAPTURE(with_rows, float32, DType::float32)->Apply(row_shapes);
BENCHMARK_CAPTURE(with_rows, bfloat16, DType::bfloat16)->Apply(row_shapes);

void small(benchmark::State& state) {
  const int64_t size = state.range(0);
  const int64_t stride = 1;
  const TensorView view{numbers(), DType::float32, 1, &size, &stride};
  while (state.KeepRunning()) benchmark::DoNotOptimize(fingerprint(view));
}
BENCHMARK(small)->Arg(1)->Arg(64)->Arg(100)->Arg(1024)->Arg(16384)->MinTime(0.05);

}  // namespace
}  // namespace numtrace

BENCHMARK_MAIN();
