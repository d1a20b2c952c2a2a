// Compiled once for each instruction set, under the same rule as simd_sums.cpp.

#include <cstring>

#include "trace/fingerprint/simd_vectors.h"

namespace numtrace::fp::NUMTRACE_SET {
namespace {

struct ColumnFactors {
  alignas(64) double factors[kRowSignPeriod];
};
constexpr ColumnFactors kColumnFactors = [] {
  ColumnFactors table{};
  for (uint32_t c = 0; c < kRowSignPeriod; ++c) table.factors[c] = is_negated_column(c) ? -1 : 1;
  return table;
}();

// Two sums for each projection, so that an addition need not wait for the one before.
constexpr uint32_t kStep = 2 * kRowProjections;

// Adds nothing, and says so, if a scalar may not be ordinary; unless kFilter leaves those out.
template <DType kType, bool kFilter>
HWY_INLINE bool add_columns(const char* data, uint32_t count, double limit, RowSums& row) {
  constexpr uint32_t kVectors = kStep / kWidth;
  constexpr uint32_t kSize = kScalarSize<kType>;
  const Doubles d;
  hn::Vec<Doubles> projections[kVectors];
  hn::Vec<Doubles> squares[kVectors];
  for (uint32_t v = 0; v < kVectors; ++v) projections[v] = squares[v] = hn::Zero(d);
  const auto add_step = [&](const char* step, uint32_t column) {
    const double* factors = kColumnFactors.factors + column % kRowSignPeriod;
    for (uint32_t v = 0; v < kVectors; ++v) {
      auto x = load_values<kType>(step, v * kWidth);
      if constexpr (kFilter) {
        const auto ordinary =
            hn::And(hn::Gt(x, hn::Set(d, limit)), hn::Lt(x, hn::Set(d, infinity())));
        x = hn::IfThenElseZero(ordinary, x);
      }
      projections[v] = hn::MulAdd(x, hn::Load(d, factors + v * kWidth), projections[v]);
      squares[v] = hn::MulAdd(x, x, squares[v]);
    }
  };
  uint32_t column = 0;
  for (; column + kStep <= count; column += kStep) add_step(data + size_t{column} * kSize, column);
  if (column < count) {
    alignas(64) char rest[kStep * kSize] = {};
    std::memcpy(rest, data + size_t{column} * kSize, size_t{count - column} * kSize);
    add_step(rest, column);
  }

  for (uint32_t v = 1; v < kVectors; ++v) squares[0] = hn::Add(squares[0], squares[v]);
  const double total = hn::GetLane(hn::SumOfLanes(d, squares[0]));
  if (!kFilter && !(total < limit * limit)) return false;
  row.squares += total;
  for (uint32_t v = 0; v < kVectors / 2; ++v) {
    accumulate(row.projections + v * kWidth,
               hn::Add(projections[v], projections[v + kVectors / 2]));
  }
  return true;
}

template <DType kType>
HWY_FLATTEN void add_piece_as(const char* data, uint32_t count, RowSums& row) {
  const double limit = mask_limit(kType);
  if (!add_columns<kType, false>(data, count, limit, row)) {
    add_columns<kType, true>(data, count, limit, row);
  }
}

HWY_FLATTEN void add_float8_piece(const char* data, uint32_t count, DType scalar, RowSums& row) {
  for (uint32_t first = 0; first < count; first += kTileScalars) {
    alignas(64) double values[kTileScalars];
    const uint32_t part = lesser(kTileScalars, count - first);
    for (uint32_t i = 0; i < part; ++i) {
      values[i] = decode_float(scalar, load_as<uint8_t>(data, first + i));
    }
    add_columns<DType::float64, true>(reinterpret_cast<char*>(values), part, mask_limit(scalar),
                                      row);
  }
}

}  // namespace

void add_row_piece(const char* data, uint32_t count, DType scalar, RowSums& row) {
  if (scalar == DType::float32) return add_piece_as<DType::float32>(data, count, row);
  if (scalar == DType::bfloat16) return add_piece_as<DType::bfloat16>(data, count, row);
  if (scalar == DType::float16) return add_piece_as<DType::float16>(data, count, row);
  if (scalar == DType::float64) return add_piece_as<DType::float64>(data, count, row);
  add_float8_piece(data, count, scalar, row);
}

}  // namespace numtrace::fp::NUMTRACE_SET
