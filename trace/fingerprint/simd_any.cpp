// The sums of a tile of any type and any values, in float64. Compiled once for each instruction
// set, under the same rule as simd_sums.cpp.

#include "trace/fingerprint/simd_tile.h"

namespace numtrace::fp::NUMTRACE_SET {
namespace {

HWY_INLINE WordVector hash_tile(const Tile& tile, uint32_t scalar_size) {
  const auto* words = reinterpret_cast<const uint64_t*>(tile.data);
  const uint32_t count = tile.rows * kColumns * scalar_size / 8;
  Keys keys(tile.first * scalar_size / 8);
  WordVector sum = hn::Zero(Words());
  uint32_t i = 0;
#pragma GCC unroll 8
  for (; i + kWidth <= count; i += kWidth) {
    sum = hn::Add(sum, mix_rounds(hn::Xor(hn::LoadU(Words(), words + i), keys.next())));
  }
  if (scalar_size == 1 && i < count) {  // A row of bytes is half of the widest vector.
    alignas(64) uint64_t rest[kWidth] = {};
    std::memcpy(rest, words + i, size_t{count - i} * 8);
    const WordVector mixed = mix_rounds(hn::Xor(hn::Load(Words(), rest), keys.next()));
    sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(Words(), count - i), mixed));
  }
  return sum;
}

// For values that are all ordinary.
HWY_INLINE void sum_tile(const Tile& tile, const double* values, Partial& span) {
  const Doubles d;
  const uint64_t number = tile.first / kTileScalars;
  alignas(64) double buckets[2 * kColumns];  // Twice over, so that a window of it is a rotation.
  auto all_sums = hn::Zero(d);
  auto all_squares = hn::Zero(d);
  for (uint32_t column = 0; column < kColumns; column += kWidth) {
    uint64_t signs = strip_signs(number, column / kStripColumns);
    auto sketch = hn::Zero(d);
    auto sum = sketch;
    auto squares = sketch;
    for (uint32_t row = 0; row < tile.rows; ++row, signs >>= kStripColumns) {
      const auto x = hn::Load(d, values + row * kColumns + column);
      const double* factors = kSignTable<double>.factors[signs & 0xFFU] + column % kStripColumns;
      sketch = hn::MulAdd(x, hn::Load(d, factors), sketch);
      sum = hn::Add(sum, x);
      squares = hn::MulAdd(x, x, squares);
    }
    hn::Store(sketch, d, buckets + column);
    hn::Store(sketch, d, buckets + kColumns + column);
    all_sums = hn::Add(all_sums, sum);
    all_squares = hn::Add(all_squares, squares);
  }
  const double* rotated = buckets + kColumns - tile_rotation(number);
  for (uint32_t column = 0; column < kColumns; column += kWidth) {
    accumulate(span.sums + column, hn::LoadU(d, rotated + column));
  }
  span.sums[folded_index(kSumLane)] += sum_of_lanes(all_sums);
  span.sums[folded_index(kSquareLane)] += sum_of_lanes(all_squares);
}

template <class Bits>
HWY_INLINE void decode_as(DType scalar, const Tile& tile, double* values) {
  for (uint32_t i = 0; i < tile.count; ++i) values[i] = decode(scalar, load_as<Bits>(tile.data, i));
}

// A constant type lets the compiler vectorise the loop; the rarer types do without.
void decode_tile(DType scalar, uint32_t scalar_size, const Tile& tile, double* values) {
  if (scalar == DType::float32) return decode_as<uint32_t>(DType::float32, tile, values);
  if (scalar == DType::bfloat16) return decode_as<uint16_t>(DType::bfloat16, tile, values);
  if (scalar == DType::float64) return decode_as<uint64_t>(DType::float64, tile, values);
  if (scalar == DType::int64) return decode_as<uint64_t>(DType::int64, tile, values);
  if (scalar <= DType::uint8) return decode_as<uint8_t>(DType::uint8, tile, values);
  if (scalar_size == 1) return decode_as<uint8_t>(scalar, tile, values);
  if (scalar_size == 2) return decode_as<uint16_t>(scalar, tile, values);
  if (scalar_size == 4) return decode_as<uint32_t>(scalar, tile, values);
  decode_as<uint64_t>(scalar, tile, values);
}

// Tallies the values, and replaces by zero those that are not ordinary.
void classify_tile(DType scalar, const Tile& tile, double* values, Partial& span) {
  const Doubles d;
  const auto inf = hn::Set(d, infinity());
  const auto limit = hn::Set(d, mask_limit(scalar));
  auto min = inf;
  auto max = hn::Neg(inf);
  auto min_magnitude = inf;
  WordVector mask_hash = hn::Zero(Words());
  auto mask_sum = hn::Zero(d);
  Tally& tally = span.tally;
  Keys keys(tile.first);
  for (uint32_t i = 0; i < tile.rows * kColumns; i += kWidth) {
    const WordVector key = keys.next();
    const auto present = hn::FirstN(d, i < tile.count ? tile.count - i : 0);
    const auto x = hn::IfThenElseZero(present, hn::Load(d, values + i));
    const auto finite = hn::Lt(hn::Abs(x), inf);
    const auto ordinary = hn::And(present, hn::And(finite, hn::Gt(x, limit)));
    if (!hn::AllTrue(d, finite)) {
      for (uint32_t j = i; j < lesser(i + kWidth, tile.count); ++j) {
        if (!(__builtin_fabs(values[j]) < infinity()))
          count_special(tally, tile.first + j, values[j]);
      }
    }
    if (const auto masked = hn::And(finite, hn::Le(x, limit)); !hn::AllFalse(d, masked)) {
      const WordVector mixed = mix_rounds(hn::Xor(key, hn::Set(Words(), kMaskWord)));
      mask_hash = hn::Add(mask_hash, hn::IfThenElseZero(hn::RebindMask(Words(), masked), mixed));
      tally.mask_count += hn::CountTrue(d, masked);
      mask_sum = hn::MulAdd(hn::IfThenElseZero(masked, x), hn::Set(d, kMaskScale), mask_sum);
    }
    const auto kept = hn::IfThenElseZero(ordinary, x);
    hn::Store(kept, d, values + i);
    min = hn::Min(min, hn::IfThenElse(ordinary, x, inf));
    max = hn::Max(max, hn::IfThenElse(ordinary, x, hn::Neg(inf)));
    min_magnitude =
        hn::Min(min_magnitude, hn::IfThenElse(hn::Eq(kept, hn::Zero(d)), inf, hn::Abs(kept)));
  }
  span.sums[folded_index(kMaskLane)] += sum_of_lanes(mask_sum);
  tally.mask_hash += total_of(mask_hash);
  tally.min = lesser(tally.min, hn::GetLane(hn::MinOfLanes(d, min)));
  tally.max = greater(tally.max, hn::GetLane(hn::MaxOfLanes(d, max)));
  tally.min_magnitude = lesser(tally.min_magnitude, hn::GetLane(hn::MinOfLanes(d, min_magnitude)));
}

}  // namespace

void add_any_tile(DType scalar, uint32_t scalar_size, const Tile& tile, Partial& span) {
  span.tally.hash += total_of(hash_tile(tile, scalar_size));
  alignas(64) double values[kTileScalars];
  decode_tile(scalar, scalar_size, tile, values);
  classify_tile(scalar, tile, values, span);
  sum_tile(tile, values, span);
}

}  // namespace numtrace::fp::NUMTRACE_SET
