// Compiled once for each instruction set. The linker could pick any copy of an inline function,
// also one that this processor cannot run, so use nothing here that is not always inlined.

#include <cstring>
#include <type_traits>

#include "trace/fingerprint/simd_vectors.h"

namespace numtrace::fp::NUMTRACE_SET {
namespace {

using Words = hn::RebindToUnsigned<Doubles>;
using WordVector = hn::Vec<Words>;
constexpr uint32_t kPrefetchBytes = 4096;

// The factors for each byte of sign bits: a load and an exact multiplication beat bit operations.
struct SignTable {
  alignas(64) double factors[256][kStripColumns];
};
constexpr SignTable kSignTable = [] {
  SignTable table{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    for (uint32_t c = 0; c < kStripColumns; ++c) {
      table.factors[byte][c] = ((byte >> c) & 1U) != 0 ? -1.0 : 1.0;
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

// For a tile of ordinary scalars.
template <DType kType>
HWY_INLINE void sum_tile(const Tile& tile, SpanSums& span) {
  const uint64_t number = tile.first / kTileScalars;
  alignas(64) double buckets[2 * kColumns];  // Twice over, so that a window of it is a rotation.
#pragma GCC unroll 4
  for (uint32_t column = 0; column < kColumns; column += kWidth) {
    uint64_t signs = strip_signs(number, column / kStripColumns);
    auto sketch = hn::Zero(Doubles());
    auto sum = sketch;
    auto squares = sketch;
#pragma GCC unroll 8
    for (uint32_t row = 0; row < tile.rows; ++row, signs >>= kStripColumns) {
      const auto x = load_values<kType>(tile.data, row * kColumns + column);
      const double* factors = kSignTable.factors[signs & 0xFFU] + column % kStripColumns;
      sketch = hn::MulAdd(x, hn::Load(Doubles(), factors), sketch);
      sum = hn::Add(sum, x);
      // The square of a narrower number is exact, so fusing changes nothing there.
      squares =
          kType == DType::float64 ? hn::Add(squares, hn::Mul(x, x)) : hn::MulAdd(x, x, squares);
    }
    hn::Store(sketch, Doubles(), buckets + column);
    hn::Store(sketch, Doubles(), buckets + kColumns + column);
    accumulate(span.columns[kSumLane] + column, sum);
    accumulate(span.columns[kSquareLane] + column, squares);
  }
  const double* rotated = buckets + kColumns - tile_rotation(number);
  for (uint32_t column = 0; column < kColumns; column += kWidth) {
    accumulate(span.columns[kSketchLane] + column, hn::LoadU(Doubles(), rotated + column));
  }
}

template <class Bits>
HWY_INLINE void decode_as(DType scalar, const Tile& tile, double* values) {
  for (uint32_t i = 0; i < tile.count; ++i) values[i] = decode(scalar, load_as<Bits>(tile.data, i));
}

// A constant type lets the compiler vectorise the loop; the rarer types do without.
void decode_tile(const Batch& batch, const Tile& tile, double* values) {
  if (batch.scalar == DType::float32) return decode_as<uint32_t>(DType::float32, tile, values);
  if (batch.scalar == DType::bfloat16) return decode_as<uint16_t>(DType::bfloat16, tile, values);
  if (batch.scalar == DType::float64) return decode_as<uint64_t>(DType::float64, tile, values);
  if (batch.scalar == DType::int64) return decode_as<uint64_t>(DType::int64, tile, values);
  if (batch.scalar <= DType::uint8) return decode_as<uint8_t>(DType::uint8, tile, values);
  if (batch.scalar_size == 1) return decode_as<uint8_t>(batch.scalar, tile, values);
  if (batch.scalar_size == 2) return decode_as<uint16_t>(batch.scalar, tile, values);
  if (batch.scalar_size == 4) return decode_as<uint32_t>(batch.scalar, tile, values);
  decode_as<uint64_t>(batch.scalar, tile, values);
}

// Tallies the values, and replaces by zero those that are not ordinary.
void classify_tile(DType scalar, const Tile& tile, double* values, SpanSums& span) {
  const Doubles d;
  const auto inf = hn::Set(d, infinity());
  const auto limit = hn::Set(d, mask_limit(scalar));
  auto min = inf;
  auto max = hn::Neg(inf);
  auto min_magnitude = inf;
  WordVector mask_hash = hn::Zero(Words());
  alignas(64) double mask_sums[kColumns] = {};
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
      accumulate(mask_sums + i % kColumns,
                 hn::Mul(hn::IfThenElseZero(masked, x), hn::Set(d, kMaskScale)));
    }
    const auto kept = hn::IfThenElseZero(ordinary, x);
    hn::Store(kept, d, values + i);
    min = hn::Min(min, hn::IfThenElse(ordinary, x, inf));
    max = hn::Max(max, hn::IfThenElse(ordinary, x, hn::Neg(inf)));
    min_magnitude =
        hn::Min(min_magnitude, hn::IfThenElse(hn::Eq(kept, hn::Zero(d)), inf, hn::Abs(kept)));
  }
  for (uint32_t column = 0; column < kColumns; column += kWidth) {
    accumulate(span.columns[kMaskLane] + column, hn::Load(d, mask_sums + column));
  }
  tally.mask_hash += total_of(mask_hash);
  tally.min = lesser(tally.min, hn::GetLane(hn::MinOfLanes(d, min)));
  tally.max = greater(tally.max, hn::GetLane(hn::MaxOfLanes(d, max)));
  tally.min_magnitude = lesser(tally.min_magnitude, hn::GetLane(hn::MinOfLanes(d, min_magnitude)));
}

// For any type and any values.
HWY_NOINLINE void add_any_tile(const Batch& batch, const Tile& tile, SpanSums& span) {
  alignas(64) double values[kTileScalars];
  decode_tile(batch, tile, values);
  classify_tile(batch.scalar, tile, values, span);
  sum_tile<DType::float64>({reinterpret_cast<char*>(values), tile.first, tile.count, tile.rows},
                           span);
}

// The extremes of floating-point numbers, found by comparing their bits as integers.
template <DType kType>
class BitRange {
 public:
  using Bits = std::conditional_t<kType == DType::float32, uint32_t, uint16_t>;

  // Takes nothing from a tile that holds a scalar that is not ordinary.
  HWY_INLINE bool add(const Tile& tile) {
    BitRange next = *this;
#pragma GCC unroll 16
    for (uint32_t i = 0; i < tile.rows * kColumns; i += hn::Lanes(kUnsigned)) {
      const auto bits = hn::LoadU(kUnsigned, reinterpret_cast<const Bits*>(tile.data) + i);
      next.highest_ = hn::Max(next.highest_, bits);
      next.lowest_ = hn::Min(next.lowest_, bits);
      next.signed_highest_ = hn::Max(next.signed_highest_, hn::BitCast(kSigned, bits));
      // Drops the sign, and wraps zero around to the top.
      next.smallest_ = hn::Min(next.smallest_, hn::Sub(hn::Add(bits, bits), hn::Set(kUnsigned, 1)));
    }
    const auto too_high = hn::Gt(next.signed_highest_, hn::Set(kSigned, kInf - 1));
    const auto too_low = hn::Gt(next.highest_, hn::Set(kUnsigned, kMaskLimit - 1));
    if (!hn::AllFalse(kSigned, hn::Or(too_high, hn::RebindMask(kSigned, too_low)))) return false;
    *this = next;
    return true;
  }

  HWY_INLINE void merge_into(Tally& tally) const {
    const Bits lowest = hn::GetLane(hn::MinOfLanes(kUnsigned, lowest_));
    if (lowest == kTop) return;
    const Bits highest = hn::GetLane(hn::MaxOfLanes(kUnsigned, highest_));
    const Bits signed_highest = hn::GetLane(hn::MaxOfLanes(kSigned, signed_highest_));
    const Bits smallest = hn::GetLane(hn::MinOfLanes(kUnsigned, smallest_));
    tally.min = lesser(tally.min, decode(kType, highest >= kSign ? highest : lowest));
    tally.max = greater(tally.max, decode(kType, lowest < kSign ? signed_highest : lowest));
    if (smallest == kTop) return;
    tally.min_magnitude = lesser(tally.min_magnitude, decode(kType, (smallest + 1U) / 2));
  }

 private:
  using Unsigned = hn::CappedTag<Bits, kColumns>;
  using Signed = hn::RebindToSigned<Unsigned>;
  static constexpr Unsigned kUnsigned{};
  static constexpr Signed kSigned{};
  static constexpr Bits kTop = ~Bits{0};
  static constexpr Bits kSign = kTop / 2 + 1;
  static constexpr uint32_t kShift = 32 - 8 * sizeof(Bits);
  static constexpr Bits kInf = kType == DType::float16 ? 0x7C00 : kFloatInf >> kShift;
  static constexpr Bits kMaskLimit = kType == DType::float16 ? 0xFB80 : 0xCE600000 >> kShift;

  hn::Vec<Unsigned> highest_ = hn::Zero(kUnsigned);
  hn::Vec<Unsigned> lowest_ = hn::Set(kUnsigned, kTop);
  hn::Vec<Signed> signed_highest_ = hn::BitCast(kSigned, hn::Set(kUnsigned, kSign));
  hn::Vec<Unsigned> smallest_ = hn::Set(kUnsigned, kTop);
};

// Copies a batch's last tile if it ends within a row, and pads that row with zeros.
HWY_INLINE Tile last_tile(const Batch& batch, uint32_t start, char* buffer) {
  const uint32_t count = batch.count - start;
  const size_t size = batch.scalar_size;
  const auto rows = static_cast<uint32_t>(divide_up(count, kColumns));
  const char* data = batch.data + start * size;
  if (count % kColumns == 0) return {data, batch.first + start, count, rows};
  std::memset(buffer + size * kColumns * (rows - 1), 0, size * kColumns);
  std::memcpy(buffer, data, count * size);
  return {buffer, batch.first + start, count, rows};
}

template <class AddTile>
HWY_INLINE void add_tiles(const Batch& batch, uint32_t size, SpanSums& span, AddTile add_tile) {
  WordVector hash = hn::Zero(Words());
  uint32_t start = 0;
  for (; start + kTileScalars <= batch.count; start += kTileScalars) {
    const Tile tile{batch.data + size_t{start} * size, batch.first + start, kTileScalars,
                    kTileRows};
    for (uint32_t i = 0; i < kTileScalars * size; i += 64) {
      __builtin_prefetch(tile.data + kPrefetchBytes + i);
    }
    hash = hn::Add(hash, hash_tile(tile, size));
    add_tile(tile);
  }
  if (start < batch.count) {
    alignas(64) char buffer[kTileScalars * sizeof(double)];
    const Tile tile = last_tile(batch, start, buffer);
    hash = hn::Add(hash, hash_tile(tile, size));
    add_tile(tile);
  }
  span.tally.hash += total_of(hash);
}

template <DType kType>
HWY_FLATTEN HWY_NOINLINE void add_common_batch(const Batch& batch, SpanSums& span) {
  BitRange<kType> range;
  add_tiles(batch, sizeof(typename BitRange<kType>::Bits), span, [&](const Tile& tile) {
    if (tile.count % kColumns == 0 && range.add(tile)) {
      sum_tile<kType>(tile, span);
    } else {
      add_any_tile(batch, Tile(tile), span);
    }
  });
  range.merge_into(span.tally);
}

}  // namespace

void add_batch(const Batch& batch, SpanSums& span) {
  if (batch.scalar == DType::float32) return add_common_batch<DType::float32>(batch, span);
  if (batch.scalar == DType::bfloat16) return add_common_batch<DType::bfloat16>(batch, span);
  if (batch.scalar == DType::float16) return add_common_batch<DType::float16>(batch, span);
  add_tiles(batch, batch.scalar_size, span,
            [&](const Tile& tile) { add_any_tile(batch, tile, span); });
}

}  // namespace numtrace::fp::NUMTRACE_SET
