// What rows and bands mean. simd_test.cpp holds their implementations to the reference.

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "tests/fingerprint/random_tensor.h"

namespace numtrace::testing {
namespace {

constexpr size_t kSpan = 8192;

std::vector<RowSignature> rows_of(const float* data, int64_t rows, int64_t width, int64_t stride) {
  const int64_t sizes[] = {rows, width};
  const int64_t strides[] = {stride, 1};
  std::vector<RowSignature> signatures(rows);
  sign_rows({data, DType::float32, 2, sizes, strides}, signatures);
  return signatures;
}

BandedFingerprint banded(const std::vector<float>& values) {
  const auto size = static_cast<int64_t>(values.size());
  const int64_t stride = 1;
  return fingerprint({values.data(), DType::float32, 1, &size, &stride});
}

std::vector<float> normal_numbers(size_t count, std::mt19937_64& random) {
  std::normal_distribution<float> normal;
  std::vector<float> values(count);
  for (float& x : values) x = normal(random);
  return values;
}

// A change here makes old traces incomparable with new ones.
TEST(Rows, ArePinnedByTheFileFormat) {
  std::vector<float> values(72);
  for (size_t c = 0; c < values.size(); ++c) values[c] = static_cast<float>(1U << (c / 8));
  const RowSignature row = rows_of(values.data(), 1, 72, 72).front();
  EXPECT_FLOAT_EQ(row.norm, std::sqrt(8 * 87381.F));
  const uint8_t signs[] = {0x96, 0x5C, 0xA3, 0x39, 0xC5, 0x6A, 0x1E, 0xB4};
  for (size_t k = 0; k < kRowProjections; ++k) {
    const int ninth = signs[k] % 2 == 0 ? 256 : -256;  // The signs begin again.
    EXPECT_EQ(row.projections[k], 255 - 2 * signs[k] + ninth);
  }
}

TEST(Rows, LeaveOutWhatIsNotOrdinary) {
  std::vector<float> values(40);
  values[0] = 3;
  values[9] = 4;
  values[2] = std::numeric_limits<float>::quiet_NaN();
  values[3] = std::numeric_limits<float>::infinity();
  values[39] = -1e9;
  const RowSignature row = rows_of(values.data(), 1, 40, 40).front();
  EXPECT_EQ(row.norm, 5);
  EXPECT_EQ(std::vector(row.projections, row.projections + kRowProjections),
            (std::vector<float>{3, 4, 0, 0, 0, 0, 0, 0}));
}

TEST(Rows, OfColumnShardsAddUp) {
  std::mt19937_64 random(11);
  const std::vector<float> values = normal_numbers(size_t{5} * 300, random);
  const auto whole = rows_of(values.data(), 5, 300, 300);
  const auto left = rows_of(values.data(), 5, 128, 300);
  const auto right = rows_of(values.data() + 128, 5, 172, 300);
  for (size_t r = 0; r < whole.size(); ++r) {
    EXPECT_FLOAT_EQ(std::hypot(left[r].norm, right[r].norm), whole[r].norm);
    for (size_t k = 0; k < kRowProjections; ++k) {
      EXPECT_NEAR(left[r].projections[k] + right[r].projections[k], whole[r].projections[k], 1e-5);
    }
  }
}

TEST(Rows, OfASmallTensorFollowFromItsSketch) {
  std::mt19937_64 random(12);
  size_t rows = 0;
  for (size_t i = 0; i < 40 * kDTypeCount; ++i) {
    const TestTensor tensor = random_tensor(random, static_cast<DType>(i % kDTypeCount), 32);
    const Fingerprint whole = fingerprint(tensor.view());
    const auto found = rows_of_whole(whole, tensor.dtype, tensor.sizes);
    EXPECT_TRUE(whole.is_whole() ? inaccuracies(found, tensor.view()).empty() : found.empty())
        << tensor.describe();
    rows += found.size();
  }
  EXPECT_GT(rows, 100);
}

TEST(Bands, ShareOutTheSpansInOrder) {
  EXPECT_EQ(band_count(DType::float32, kSpan), 0);
  EXPECT_EQ(band_count(DType::int32, 5 * kSpan), 0);
  EXPECT_EQ(band_count(DType::bfloat16, kSpan + 1), 2);
  for (const uint64_t count : {kSpan + 1, 33 * kSpan, 47 * kSpan + 5, uint64_t{5'000'000'001}}) {
    uint64_t next = 0;
    for (uint32_t b = 0; b < band_count(DType::float32, count); ++b) {
      const BandRange range = band_range(count, b);
      EXPECT_EQ(range.first, next);
      EXPECT_NEAR(range.spans, band_range(count, 0).spans, 1);
      next = range.last + 1;
    }
    EXPECT_EQ(next, count);
  }
  EXPECT_EQ(band_range(33 * kSpan, 31).spans, 2);
}

TEST(Bands, FollowFromTheSketchesOfTheirSpans) {
  std::mt19937_64 random(13);
  const std::vector<float> values = normal_numbers(64 * kSpan, random);
  // A tensor that is zero but for one span has that span's sketch.
  const auto only_span = [&](size_t span) {
    std::vector<float> alone(values.size());
    std::copy_n(&values[span * kSpan], kSpan, &alone[span * kSpan]);
    return banded(alone);
  };
  const std::array spans{only_span(6), only_span(7)};
  const Band band = banded(values).bands()[3];
  EXPECT_FLOAT_EQ(band.norm, std::sqrt(spans[0].sum_squares + spans[1].sum_squares));
  for (size_t k = 0; k < kBandProjections; ++k) {
    double expected = 0;
    for (const Fingerprint& span : spans) {
      for (size_t b = 0; b < 16; ++b)
        expected += span.sketch[16 * k + b] / std::sqrt(span.sum_squares);
    }
    EXPECT_NEAR(band.projections[k], expected, 1e-6);
    EXPECT_EQ(spans[0].bands()[4].projections[k], 0);
  }
}

TEST(Bands, EstimateRelativeErrorsBesideAHugeSpan) {
  std::mt19937_64 random(14);
  std::vector<float> a = normal_numbers(128 * kSpan, random);
  std::vector<float> b = normal_numbers(a.size(), random);
  for (size_t i = 0; i < a.size(); ++i) {
    const bool is_huge = i / kSpan % 4 == 0;
    b[i] = is_huge ? a[i] *= 1e4F : a[i] + 0.01F * b[i];
  }
  const BandedFingerprint first = banded(a);
  const BandedFingerprint second = banded(b);
  double squares = 0;
  for (size_t band = 0; band < kMaxBands; ++band) {
    for (size_t k = 0; k < kBandProjections; ++k) {
      squares +=
          std::pow(first.bands()[band].projections[k] - second.bands()[band].projections[k], 2);
    }
  }
  EXPECT_NEAR(std::sqrt(squares / 96), 0.01, 0.002);
}

}  // namespace
}  // namespace numtrace::testing
