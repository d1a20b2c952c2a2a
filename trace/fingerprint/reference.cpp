#include <array>
#include <cmath>
#include <cstring>

#include "trace/fingerprint/definition.h"
#include "trace/fingerprint/float_mode.h"

namespace numtrace {
namespace fp {
namespace {

using ColumnSums = std::array<std::array<double, kColumns>, kLaneCount>;

// Adds up a span's 32 columns, which it overwrites.
double fold_columns(double* columns) {
  for (uint32_t half = kColumns / 2; half > 0; half /= 2) {
    for (uint32_t c = 0; c < half; ++c) columns[c] += columns[c + half];
  }
  return columns[0];
}

class Reference {
 public:
  explicit Reference(const TensorView& tensor)
      : tensor_(tensor),
        scalar_(dtype_info(tensor.dtype).scalar),
        size_(dtype_info(scalar_).size),
        parts_(is_complex(tensor.dtype) ? 2 : 1),
        count_(parts_) {
    for (size_t d = 0; d < tensor.rank; ++d) count_ *= tensor.sizes[d];
  }

  [[nodiscard, gnu::noinline]] BandedFingerprint compute() const {
    const Tree tree(count_);
    const auto span_number = [&](uint32_t s) {
      return span(s * tree.span_scalars, lesser(count_, (s + 1) * tree.span_scalars));
    };
    Partial total = empty_partial();
    Band bands[kMaxBands];
    for (uint32_t b = 0; b < tree.bands; ++b) {
      BandSums band(span_number(tree.first_span(b)));
      for (uint32_t s = tree.first_span(b) + 1; s < tree.first_span(b + 1); ++s) {
        band.add(span_number(s));
      }
      bands[b] = band.finish();
      append(total, band.total);
    }
    total.tally.hash = hash();
    if (count_ <= kSketchBuckets) {
      for (uint32_t i = 0; i < kColumns; ++i) total.sums[i] = i < count_ ? value(i) : 0.0;
    }
    return finish(total, bands, scalar_, count_);
  }

  [[nodiscard, gnu::noinline]] std::vector<RowSignature> rows() const {
    const RowShape shape = row_shape(tensor_);
    std::vector<RowSignature> rows;
    for (uint64_t row = 0; row < shape.rows; ++row) {
      RowSums sums{};
      for (uint64_t column = 0; column < shape.width; ++column) {
        add_to_row(sums, scalar_, column, value(row * shape.width + column));
      }
      rows.push_back(finish_row(sums));
    }
    return rows;
  }

 private:
  [[nodiscard]] uint64_t bits(uint64_t index) const {
    auto element = static_cast<int64_t>(index / parts_);
    int64_t offset = 0;
    for (size_t d = tensor_.rank; d-- > 0;) {
      offset += element % tensor_.sizes[d] * tensor_.strides[d];
      element /= tensor_.sizes[d];
    }
    offset = (offset * parts_ + static_cast<int64_t>(index % parts_)) * size_;
    uint64_t result = 0;
    std::memcpy(&result, static_cast<const char*>(tensor_.data) + offset, size_);
    return result;
  }

  [[nodiscard]] double value(uint64_t index) const { return decode(scalar_, bits(index)); }

  // Over the 8-byte words of the scalars, padded with zeros to whole rows.
  [[nodiscard]] uint64_t hash() const {
    const uint64_t per_word = 8 / size_;
    uint64_t sum = 0;
    for (uint64_t w = 0; w < divide_up(count_, kColumns) * kColumns / per_word; ++w) {
      uint64_t word = 0;
      for (uint64_t i = 0; i < per_word && w * per_word + i < count_; ++i) {
        word |= bits(w * per_word + i) << (8 * i * size_);
      }
      sum += mix(w, word);
    }
    return sum;
  }

  [[nodiscard]] Partial span(uint64_t begin, uint64_t end) const {
    Partial result = empty_partial();
    ColumnSums columns{};
    for (uint64_t first = begin; first < end; first += kTileScalars) {
      const ColumnSums sums = tile(first, lesser(end, first + kTileScalars), result.tally);
      for (uint32_t lane = 0; lane < kLaneCount; ++lane) {
        const uint32_t rotation = lane == kSketchLane ? tile_rotation(first / kTileScalars) : 0;
        for (uint32_t c = 0; c < kColumns; ++c) {
          columns[lane][(c + rotation) % kColumns] += sums[lane][c];
        }
      }
    }
    for (uint32_t c = 0; c < kColumns; ++c) result.sums[c] = columns[kSketchLane][c];
    for (uint32_t lane = kSumLane; lane < kLaneCount; ++lane) {
      result.sums[folded_index(lane)] = fold_columns(columns[lane].data());
    }
    return result;
  }

  ColumnSums tile(uint64_t begin, uint64_t end, Tally& tally) const {
    ColumnSums sums{};
    for (uint64_t index = begin; index < end; ++index) {
      const double x = value(index);
      const uint32_t column = index % kColumns;
      if (!std::isfinite(x) || x <= mask_limit(scalar_)) {
        sums[kMaskLane][column] += count_special(tally, index, x);
        continue;
      }
      const uint64_t row = (index - begin) / kColumns;
      const uint64_t signs = strip_signs(index / kTileScalars, column / kStripColumns);
      const bool negate = ((signs >> (row * kStripColumns + column % kStripColumns)) & 1U) != 0;
      sums[kSketchLane][column] += negate ? -x : x;
      sums[kSumLane][column] += x;
      sums[kSquareLane][column] += x * x;
      tally.min = lesser(tally.min, x);
      tally.max = greater(tally.max, x);
      if (x != 0) tally.min_magnitude = lesser(tally.min_magnitude, std::abs(x));
    }
    return sums;
  }

  TensorView tensor_;
  DType scalar_;
  uint32_t size_;   // Of a scalar.
  uint32_t parts_;  // Scalars in an element.
  uint64_t count_;
};

}  // namespace
}  // namespace fp

std::vector<RowSignature> reference_rows(const TensorView& tensor) {
  const fp::DefaultFloatMode mode;
  return fp::Reference(tensor).rows();
}

BandedFingerprint reference_fingerprint(const TensorView& tensor) {
  const fp::DefaultFloatMode mode;
  return fp::Reference(tensor).compute();
}

}  // namespace numtrace
