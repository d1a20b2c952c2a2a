#include "trace/fingerprint/fingerprint.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <future>
#include <vector>

#include "trace/fingerprint/float_mode.h"
#include "trace/fingerprint/reader.h"

namespace numtrace {
namespace fp {
namespace {

// Less than this a thread, and starting it costs more than it saves.
constexpr uint64_t kScalarsPerThread = uint64_t{1} << 20U;

// One thread's walk over consecutive spans.
class Walk {
 public:
  Walk(const InstructionSet& set, const Strided& tensor, uint64_t begin, uint64_t end)
      : reader_(set, tensor, begin, end), set_(set), tensor_(tensor), next_(begin), end_(end) {}

  [[nodiscard]] bool done() const { return next_ == end_; }

  [[gnu::noinline]] Partial next_group(const Tree& tree) {
    Partial group = next_span(tree);
    for (uint32_t s = 1; s < kGroupSpans && !done(); ++s) append(group, next_span(tree));
    return group;
  }

 private:
  Partial next_span(const Tree& tree) {
    SpanSums span{{}, empty_tally()};
    const char* data = nullptr;
    for (const uint64_t end = std::min(end_, next_ + tree.span_scalars); next_ < end;) {
      const auto count = static_cast<uint32_t>(std::min<uint64_t>(kBatchScalars, end - next_));
      data = reader_.next(count);
      set_.add_batch({data, next_, count, tensor_.scalar_size, tensor_.scalar}, span);
      next_ += count;
    }
    Partial result;
    result.tally = span.tally;
    if (tensor_.count <= kSketchBuckets) {
      store_whole(data, result);
    } else {
      std::copy_n(span.columns[kSketchLane], kColumns, result.sums);
    }
    for (uint32_t lane = kSumLane; lane < kLaneCount; ++lane) {
      result.sums[folded_index(lane)] = fold_columns(span.columns[lane]);
    }
    return result;
  }

  void store_whole(const char* data, Partial& result) const {
    std::fill_n(result.sums, kColumns, 0.0);
    for (uint64_t i = 0; i < tensor_.count; ++i) {
      result.sums[i] = decode(tensor_.scalar, load_bits(data, i, tensor_.scalar_size));
    }
  }

  Reader reader_;
  const InstructionSet& set_;
  const Strided& tensor_;
  uint64_t next_;
  uint64_t end_;
};

[[gnu::noinline]] Partial sum_groups(const InstructionSet& set, const Strided& tensor,
                                     const Tree& tree, uint32_t threads) {
  std::vector<Partial> groups(tree.groups);
  const auto work = [&](uint32_t thread) {
    const DefaultFloatMode mode;
    const uint64_t group_scalars = tree.span_scalars * kGroupSpans;
    uint32_t group = tree.groups * thread / threads;
    const uint32_t end = tree.groups * (thread + 1) / threads;
    Walk walk(set, tensor, group * group_scalars, std::min(tensor.count, end * group_scalars));
    while (!walk.done()) groups[group++] = walk.next_group(tree);
  };
  // With both policies, a share for which no thread can be started runs in get().
  std::vector<std::future<void>> shares;
  for (uint32_t thread = 1; thread < threads; ++thread) {
    shares.push_back(std::async(std::launch::async | std::launch::deferred, work, thread));
  }
  work(0);
  for (auto& share : shares) share.get();
  Partial total = empty_partial();
  for (const Partial& group : groups) append(total, group);
  return total;
}

}  // namespace

std::span<const InstructionSet> instruction_sets() {
#ifdef __x86_64__
  static constexpr std::array<InstructionSet, 3> kSets{{
      {"avx512", avx512::add_batch, avx512::transpose},
      {"avx2", avx2::add_batch, avx2::transpose},
      {"ssse3", baseline::add_batch, baseline::transpose},
  }};
  static const size_t kMissing = [] {
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("ssse3")) return 3;
    // Every processor with these three has F16C too.
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2")) {
      return 2;
    }
    const bool wide = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
    return wide ? 0 : 1;
  }();
  return std::span(kSets).subspan(kMissing);
#else
  static constexpr std::array<InstructionSet, 1> kSets{
      {{"baseline", baseline::add_batch, baseline::transpose}}};
  return kSets;
#endif
}

Fingerprint fingerprint_with(const InstructionSet& set, const TensorView& tensor, int threads) {
  const DefaultFloatMode mode;
  const Strided strided(tensor);
  const uint64_t count = strided.count;
  const Tree tree(count);
  if (tree.groups == 1) {
    return finish(Walk(set, strided, 0, count).next_group(tree), strided.scalar, count);
  }
  const uint64_t useful = std::clamp<uint64_t>(count / kScalarsPerThread, 1, tree.groups);
  const auto used = static_cast<uint32_t>(std::min<uint64_t>(std::max(threads, 1), useful));
  return finish(sum_groups(set, strided, tree, used), strided.scalar, count);
}

}  // namespace fp

Fingerprint fingerprint(const TensorView& tensor, int threads) {
  const auto sets = fp::instruction_sets();
  if (sets.empty()) return reference_fingerprint(tensor);
  return fp::fingerprint_with(sets.front(), tensor, threads);
}

}  // namespace numtrace
