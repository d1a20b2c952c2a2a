#pragma once

// One thread's share of a tile: a strip of 8 rows by 8 columns. Its signed sums go to the tile's
// buckets, and all else to the thread's totals.

#include "trace/fingerprint/gpu/loads.h"

namespace numtrace::fp {
namespace {

struct Strip {
  uint32_t number;  // In the tile.
  uint32_t place;   // Of the tile in the batch.

  // Kept in shared memory, as registers are scarce. Each of the tile's threads sets it.
  NUMTRACE_DEVICE void set_tile(uint64_t tile) const { block.tile_numbers[place] = tile; }
  [[nodiscard]] NUMTRACE_DEVICE uint64_t tile() const { return reread(block.tile_numbers[place]); }

  [[nodiscard]] NUMTRACE_DEVICE uint64_t first() const {
    return tile() * kTileScalars + number * kStripColumns;
  }
  [[nodiscard]] NUMTRACE_DEVICE bool is_whole() const {
    return (tile() + 1) * kTileScalars <= block.job.count;
  }
  [[nodiscard]] NUMTRACE_DEVICE double& bucket(uint32_t b) const {
    return block.tiles[place][b % kColumns];
  }
  [[nodiscard]] NUMTRACE_DEVICE double& squares() const {
    return block.tiles[place][kColumns + number];
  }
  [[nodiscard]] NUMTRACE_DEVICE uint32_t first_bucket() const {
    return number * kStripColumns + tile_rotation(tile());
  }
};

// Stores each column's signed sum. Choosing between two offsets is cheaper than a remainder.
NUMTRACE_DEVICE void set_buckets(const Strip& strip, auto sum_of_column) {
  const uint32_t first = strip.first_bucket() % kColumns;
  auto* tiles = reinterpret_cast<char*>(block.tiles);
  const uint32_t unwrapped =
      opaque<uint32_t>(strip.place * sizeof block.tiles[0] + first * sizeof(double));
  const uint32_t wrapped = opaque<uint32_t>(unwrapped - kColumns * sizeof(double));
#pragma unroll
  for (uint32_t c = 0; c < kStripColumns; ++c) {
    const uint32_t offset =
        (first < kColumns - c ? unwrapped : wrapped) + c * uint32_t{sizeof(double)};
    *reinterpret_cast<double*>(tiles + offset) = sum_of_column(c);
  }
}

// Hashes the octets of a strip in turn.
template <uint32_t kSize>
struct StripHash {
  NUMTRACE_DEVICE explicit StripHash(const Strip& strip)
      : key(mix_key(strip.first() / 8 * kSize)) {}

  NUMTRACE_DEVICE void add(const Octet<kSize>& octet) {
#pragma unroll
    for (uint32_t w = 0; w < kSize; ++w) {
      sum += scramble(octet.words[w] ^ key);
      key = opaque(key + (w + 1 < kSize ? 1 : (kStrips - 1) * kSize + 1) * kGoldenRatio);
    }
  }

  uint64_t key;
  uint64_t sum = 0;
};

// The signs of one row of a strip.
class RowSigns {
 public:
  // A test of bit 0 would take an instruction more than those of the others.
  NUMTRACE_DEVICE RowSigns(uint64_t signs, uint32_t row)
      : bits_(opaque(
            static_cast<uint32_t>(row == 0 ? signs << 1U : signs >> (row * kStripColumns - 1)))) {}

  [[nodiscard]] NUMTRACE_DEVICE bool negates(uint32_t column) const {
    return (bits_ & (2U << column)) != 0;
  }

 private:
  uint32_t bits_;
};

struct FloatRange {
  NUMTRACE_DEVICE void add(float x) {
    min = fminf(min, x);
    max = fmaxf(max, x);
    smallest = lesser(smallest, 2 * opaque(reinterpret_bits<uint32_t>(x)) - 1);
  }
  [[nodiscard]] NUMTRACE_DEVICE bool is_zero() const { return smallest == UINT32_MAX; }

  float min = float_of(kFloatInf);
  float max = -float_of(kFloatInf);
  uint32_t smallest = UINT32_MAX;  // Twice the bits less one: no sign, and zero comes last.
};

NUMTRACE_DEVICE void add_to_totals(const Strip& strip, uint64_t hash, double sum, double squares,
                                   const FloatRange& range) {
  strip.squares() = squares;
  ThreadTotals& totals = own_totals();
  totals.sum += sum;
  totals.squares += squares;
  const float magnitude = float_of(range.is_zero() ? kFloatInf : (range.smallest + 1) / 2);
  merge(totals.tally, {hash, 0, 0, 0, 0, 0, 0, range.min, range.max, magnitude});
}

// In float32, for a whole strip of scalars of one or two bytes. Does nothing, and says so, unless
// their squares show that all are ordinary and that float32 has the range for them.
template <DType kType, class Walk>
NUMTRACE_DEVICE bool add_narrow_strip(const Strip& strip, Walk cursor) {
  constexpr uint32_t kSize = kScalarSize<kType>;
  float added[kStripColumns] = {};
  float subtracted[kStripColumns] = {};
  float squares[4] = {};  // Sixteen terms each, which kNarrowSumAccuracy allows.
  FloatRange range;
  StripHash<kSize> hash(strip);
  const uint64_t signs = strip_signs(strip.tile(), strip.number);
#pragma unroll(Walk::kUnroll)
  for (uint32_t row = 0; row < kTileRows; ++row) {
    const Octet<kSize> octet =
        cursor.take([&] { return strip.first() + row * kColumns; }, kColumns);
    hash.add(octet);
    const RowSigns row_signs(signs, row);
#pragma unroll
    for (uint32_t c = 0; c < kStripColumns; ++c) {
      const float x = value_of<kType>(octet.bits(c));
      if (row_signs.negates(c)) {
        subtracted[c] += x;
      } else {
        added[c] += x;
      }
      squares[c % 4] = fmaf(x, x, squares[c % 4]);
      range.add(x);
    }
  }

  const float halves[2] = {squares[0] + squares[1], squares[2] + squares[3]};
  const float total = halves[0] + halves[1];
  const auto limit = static_cast<float>(greater(mask_limit(kType), -0x1p60));
  if (!(total < limit * limit && (total > kLeastFloatSquares || range.is_zero()))) {
    return false;
  }
  set_buckets(strip, [&](uint32_t c) { return added[c] - subtracted[c]; });
  float sum = added[0] + subtracted[0];
#pragma unroll
  for (uint32_t c = 1; c < kStripColumns; ++c) sum += added[c] + subtracted[c];
  add_to_totals(strip, hash.sum, sum, double{halves[0]} + halves[1], range);
  return true;
}

// In float64, for a whole strip of float32 scalars. Likewise does nothing unless all are ordinary.
NUMTRACE_DEVICE bool add_float32_strip(Strip strip) {
  double signed_sums[kStripColumns] = {};
  double sum = 0;
  double squares = 0;
  FloatRange range;
  StripHash<4> hash(strip);
  Cursor<4> cursor;
  const uint64_t signs = strip_signs(strip.tile(), strip.number);
#pragma unroll 1
  for (uint32_t row = 0; row < kTileRows; ++row) {
    const Octet<4> octet = cursor.take([&] { return strip.first() + row * kColumns; }, kColumns);
    hash.add(octet);
    const RowSigns row_signs(signs, row);
#pragma unroll
    for (uint32_t c = 0; c < kStripColumns; ++c) {
      const float x = value_of<DType::float32>(octet.bits(c));
      range.add(x);
      const double wide = x;
      signed_sums[c] += row_signs.negates(c) ? -wide : wide;
      sum += wide;
      squares = fma(wide, wide, squares);
    }
  }
  if (!(squares < infinity() && range.min > mask_limit(DType::float32))) return false;
  set_buckets(strip, [&](uint32_t c) { return signed_sums[c]; });
  add_to_totals(strip, hash.sum, sum, squares, range);
  return true;
}

NUMTRACE_DEVICE void add_scalar(const Strip& strip, uint64_t index, double x, uint32_t bucket,
                                bool negated) {
  ThreadTotals& totals = own_totals();
  Tally& tally = totals.tally;
  if (!(x > mask_limit(block.job.scalar) && x < infinity())) {
    totals.mask_sum += count_special(tally, index, x);
    return;
  }
  tally.min = lesser(tally.min, x);
  tally.max = greater(tally.max, x);
  if (x != 0) tally.min_magnitude = lesser(tally.min_magnitude, fabs(x));
  strip.bucket(bucket) += negated ? -x : x;
  totals.sum += x;
  strip.squares() = fma(x, x, strip.squares());
}

// For any strip, a scalar at a time and in few registers.
NUMTRACE_DEVICE_CALL void add_strip_plainly(Strip strip) {
  const uint32_t bucket = strip.first_bucket();
#pragma unroll 1
  for (uint32_t c = 0; c < kStripColumns; ++c) strip.bucket(bucket + c) = 0;
  strip.squares() = 0;
  const uint32_t size = block.job.scalar_size;
  const uint64_t end =
      lesser(divide_up(block.job.count, kColumns) * kColumns, (strip.tile() + 1) * kTileScalars);
  uint64_t signs = strip_signs(strip.tile(), strip.number);
#pragma unroll 1
  for (uint64_t first = strip.first(); first < end; first += kColumns) {
    Run run{nullptr, 0};
    uint64_t word = 0;
#pragma unroll 1
    for (uint32_t c = 0; c < kStripColumns; ++c, signs >>= 1U) {
      const uint64_t bits = next_scalar<uint64_t>(run, first + c, size);
      word |= bits << (8 * (c * size % 8));
      if ((c + 1) * size % 8 == 0) {
        own_totals().tally.hash += mix(first / 8 * size + c * size / 8, word);
        word = 0;
      }
      if (first + c >= block.job.count) continue;
      add_scalar(strip, first + c, decode(block.job.scalar, bits), bucket + c, (signs & 1U) != 0);
    }
  }
  own_totals().squares += strip.squares();
}

NUMTRACE_DEVICE bool add_strip_quickly(const Strip& strip) {
  const DType scalar = block.job.scalar;
  if (scalar == DType::bfloat16) return add_narrow_strip<DType::bfloat16>(strip, Cursor<2>());
  if (scalar == DType::float16) return add_narrow_strip<DType::float16>(strip, Cursor<2>());
  if (scalar == DType::float32) return add_float32_strip(strip);
  return block.job.scalar_size == 1 && add_narrow_strip<DType::bytes>(strip, Cursor<1>());
}

NUMTRACE_DEVICE void add_any_strip(const Strip& strip) {
  if (!strip.is_whole() || !is_walkable(block.job) || !add_strip_quickly(strip))
    add_strip_plainly(strip);
}

}  // namespace
}  // namespace numtrace::fp
