// The fingerprint's speed as ratios to XXH3, which is compiled for this processor too. Each
// iteration runs both, so that a busy machine slows them alike.

#define XXH_INLINE_ALL
#include <benchmark/benchmark.h>
#include <xxhash.h>

#include <array>
#include <chrono>
#include <cmath>
#include <random>
#include <thread>
#include <vector>

#include "trace/fingerprint/fingerprint.h"

namespace numtrace {
namespace {

constexpr int64_t kLargeBytes = int64_t{256} << 20U;

// Pairs of bfloat16 numbers near 1, which are also float32 numbers near 1.
const std::vector<uint32_t>& numbers() {
  static const std::vector<uint32_t> kNumbers = [] {
    std::vector<uint32_t> words(kLargeBytes / 4);
    std::minstd_rand random(1);
    for (uint32_t& word : words) word = (2 * random() & 0x80FF80FFU) | 0x3F003F00U;
    return words;
  }();
  return kNumbers;
}

template <class Work>
double seconds_for(Work work) {
  const auto start = std::chrono::steady_clock::now();
  benchmark::DoNotOptimize(work());
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void large(benchmark::State& state, DType dtype) {
  const void* data = numbers().data();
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
    threaded = std::min(threaded, seconds_for([&] { return fingerprint(plain, cores); }));
  }
  state.counters["GB/s"] = kLargeBytes / contiguous / 1e9;
  state.counters["speed/xxh3"] = xxh3 / contiguous;
  state.counters["transposed/contiguous"] = transposed / contiguous;
  state.counters["speedup_all_cores"] = contiguous / threaded;
}
BENCHMARK_CAPTURE(large, float32, DType::float32)->Iterations(7)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(large, bfloat16, DType::bfloat16)->Iterations(7)->Unit(benchmark::kMillisecond);

void small(benchmark::State& state) {
  const int64_t size = state.range(0);
  const int64_t stride = 1;
  const TensorView view{numbers().data(), DType::float32, 1, &size, &stride};
  while (state.KeepRunning()) benchmark::DoNotOptimize(fingerprint(view));
}
BENCHMARK(small)->Arg(1)->Arg(64)->Arg(100)->Arg(1024)->Arg(16384)->MinTime(0.05);

}  // namespace
}  // namespace numtrace

BENCHMARK_MAIN();
