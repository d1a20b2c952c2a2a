#pragma once

// A tile, its signs and its hash.

#include <cstring>

#include "trace/fingerprint/simd_vectors.h"

namespace numtrace::fp::NUMTRACE_SET {

using Words = hn::RebindToUnsigned<Doubles>;
using WordVector = hn::Vec<Words>;

// The factors for each byte of sign bits: a load and an exact multiplication beat bit operations.
template <class Real>
struct SignTable {
  alignas(64) Real factors[256][kStripColumns];
};
template <class Real>
inline constexpr SignTable<Real> kSignTable = [] {
  SignTable<Real> table{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    for (uint32_t c = 0; c < kStripColumns; ++c) {
      table.factors[byte][c] = ((byte >> c) & 1U) != 0 ? -1 : 1;
    }
  }
  return table;
}();

// Whole rows of one tile. The scalars from `count` on are padding.
struct Tile {
  const char* data;
  uint64_t first;
  uint32_t count;
  uint32_t rows;
};

HWY_INLINE WordVector mix_rounds(WordVector x) {
  const hn::Repartition<uint32_t, Words> halves;
  const auto round = [&](WordVector v, uint32_t factor) {
    return hn::Xor(v, hn::MulEven(hn::BitCast(halves, v), hn::Set(halves, factor)));
  };
  const auto swap = [&](WordVector v) {
    return hn::BitCast(Words(), hn::Shuffle2301(hn::BitCast(halves, v)));
  };
  return round(swap(round(swap(round(x, kMixFirst)), kMixSecond)), kMixThird);
}

// What mix() combines with the words at consecutive positions.
class Keys {
 public:
  HWY_INLINE explicit Keys(uint64_t position) {
    alignas(64) uint64_t steps[kWidth];
    for (uint32_t i = 0; i < kWidth; ++i) steps[i] = (i + 1) * kGoldenRatio;
    keys_ = hn::Add(hn::Load(Words(), steps), hn::Set(Words(), position * kGoldenRatio));
  }

  HWY_INLINE WordVector next() {
    const WordVector keys = keys_;
    keys_ = hn::Add(keys_, hn::Set(Words(), kWidth * kGoldenRatio));
    return keys;
  }

 private:
  WordVector keys_;
};

// Not SumOfLanes: GCC's reduction adds signed numbers, which must not overflow.
HWY_INLINE uint64_t total_of(WordVector v) {
  alignas(64) uint64_t lanes[kWidth];
  hn::Store(v, Words(), lanes);
  uint64_t total = 0;
  for (const uint64_t lane : lanes) total += lane;
  return total;
}

// For any type and any values.
void add_any_tile(DType scalar, uint32_t scalar_size, const Tile& tile, Partial& span);

}  // namespace numtrace::fp::NUMTRACE_SET
