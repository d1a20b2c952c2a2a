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

constexpr uint32_t kProjectionVectors = kRowProjections / kWidth;

struct RowVectors {
  hn::Vec<Doubles> projections[kProjectionVectors];
  double squares;
};

// With kFilter it leaves out the scalars that are not ordinary.
template <DType kType, bool kFilter>
HWY_INLINE RowVectors sum_columns(const char* data, uint32_t count) {
  // Two sums for each projection, so that an addition need not wait for the one before.
  constexpr uint32_t kStep = 2 * kRowProjections;
  constexpr uint32_t kVectors = kStep / kWidth;
  constexpr uint32_t kSize = kScalarSize<kType>;
  const Doubles d;
  // Without F16C, Highway makes numbers from 65,536 up of float16's infinities and NaN.
  const double end = kType == DType::float16 ? 65536 : infinity();
  hn::Vec<Doubles> projections[kVectors];
  hn::Vec<Doubles> squares[kVectors];
  for (uint32_t v = 0; v < kVectors; ++v) projections[v] = squares[v] = hn::Zero(d);
  const auto add_step = [&](const char* step, uint32_t column) {
    const double* factors = kColumnFactors.factors + column % kRowSignPeriod;
    for (uint32_t v = 0; v < kVectors; ++v) {
      auto x = load_values<kType>(step, v * kWidth);
      if constexpr (kFilter) {
        const auto ordinary =
            hn::And(hn::Gt(x, hn::Set(d, mask_limit(kType))), hn::Lt(x, hn::Set(d, end)));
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

  RowVectors row;
  for (uint32_t v = 0; v < kProjectionVectors; ++v) {
    row.projections[v] = hn::Add(projections[v], projections[v + kProjectionVectors]);
  }
  for (uint32_t v = 1; v < kVectors; ++v) squares[0] = hn::Add(squares[0], squares[v]);
  row.squares = sum_of_lanes(squares[0]);
  return row;
}

// Small squares show that all scalars are ordinary.
template <DType kType>
HWY_INLINE RowVectors sum_ordinary_columns(const char* data, uint32_t count) {
  const RowVectors row = sum_columns<kType, false>(data, count);
  if (HWY_LIKELY(row.squares < mask_limit(kType) * mask_limit(kType))) return row;
  return sum_columns<kType, true>(data, count);
}

// These are rare, and a scalar at a time will do.
HWY_NOINLINE RowVectors sum_float8_columns(const char* data, uint32_t count, DType scalar) {
  RowSums sums{};
  for (uint32_t c = 0; c < count; ++c) {
    add_to_row(sums, scalar, c, decode_float(scalar, load_as<uint8_t>(data, c)));
  }
  RowVectors row;
  for (uint32_t v = 0; v < kProjectionVectors; ++v) {
    row.projections[v] = hn::Load(Doubles(), sums.projections + v * kWidth);
  }
  row.squares = sums.squares;
  return row;
}

// Calls `take` with the number and the sums of each row.
template <class Take>
HWY_INLINE void sum_rows(const char* data, uint32_t width, DType scalar, uint32_t count,
                         Take take) {
  const auto for_each_row = [&](uint32_t size, auto sum) {
    for (uint32_t r = 0; r < count; ++r) take(r, sum(data + size_t{r} * width * size));
  };
  const auto as = [&]<DType kType>(std::integral_constant<DType, kType>) {
    for_each_row(kScalarSize<kType>,
                 [&](const char* row) { return sum_ordinary_columns<kType>(row, width); });
  };
  if (scalar == DType::float32) return as(std::integral_constant<DType, DType::float32>());
  if (scalar == DType::bfloat16) return as(std::integral_constant<DType, DType::bfloat16>());
  if (scalar == DType::float16) return as(std::integral_constant<DType, DType::float16>());
  if (scalar == DType::float64) return as(std::integral_constant<DType, DType::float64>());
  for_each_row(1, [&](const char* row) { return sum_float8_columns(row, width, scalar); });
}

}  // namespace

HWY_FLATTEN void sign_whole_rows(const char* data, uint32_t width, DType scalar, RowSignature* rows,
                                 uint32_t count) {
  sum_rows(data, width, scalar, count, [&](uint32_t r, const RowVectors& row) {
    const hn::Rebind<float, Doubles> floats;
    rows[r].norm = static_cast<float>(__builtin_sqrt(row.squares));
    for (uint32_t v = 0; v < kProjectionVectors; ++v) {
      hn::StoreU(hn::DemoteTo(floats, row.projections[v]), floats,
                 rows[r].projections + v * kWidth);
    }
  });
}

HWY_FLATTEN void add_row_piece(const char* data, uint32_t count, DType scalar, RowSums& row) {
  sum_rows(data, count, scalar, 1, [&](uint32_t /*r*/, const RowVectors& piece) {
    row.squares += piece.squares;
    for (uint32_t v = 0; v < kProjectionVectors; ++v) {
      accumulate(row.projections + v * kWidth, piece.projections[v]);
    }
  });
}

}  // namespace numtrace::fp::NUMTRACE_SET
