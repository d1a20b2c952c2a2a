#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <set>

#include "tests/fingerprint/random_tensor.h"

namespace numtrace::testing {
namespace {

constexpr float kInf = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

template <class T>
Fingerprint of(const std::vector<T>& values, DType dtype = DType::float32) {
  const auto size = static_cast<int64_t>(values.size() * sizeof(T) / dtype_info(dtype).size);
  const int64_t stride = 1;
  return fingerprint({values.data(), dtype, 1, &size, &stride});
}

TEST(Fingerprint, KeepsSpecialValuesApart) {
  const Fingerprint f = of<float>({3, -4, 0, 0.5, kNan, kInf, -kInf, -kInf, -0x1p64, -0x1p65});
  EXPECT_EQ(f.count, 10);
  EXPECT_EQ(f.nan_count, 1);
  EXPECT_EQ(f.pos_inf_count, 1);
  EXPECT_EQ(f.neg_inf_count, 2);
  EXPECT_EQ(f.mask_count, 2);
  EXPECT_EQ(f.mask_sum, -3);
  EXPECT_EQ(f.min, -4);
  EXPECT_EQ(f.max, 3);
  EXPECT_EQ(f.min_magnitude, 0.5);
  EXPECT_EQ(f.sum, -0.5);
  EXPECT_EQ(f.sum_squares, 25.25);
  EXPECT_TRUE(std::isnan(f.sketch[4]));
  EXPECT_EQ(f.sketch[9], -0x1p65);
  EXPECT_EQ(f.sketch[10], 0);
}

TEST(Fingerprint, PlacesOfMasksAndNansCompareAcrossDTypes) {
  const Fingerprint single = of<float>({1, -1e9, kNan});
  const Fingerprint half = of<uint16_t>({0x3C00, 0xFBFF, 0x7E01}, DType::float16);
  const Fingerprint brain = of<uint16_t>({0x3F80, 0xCE6E, 0xFFC0}, DType::bfloat16);
  for (const Fingerprint& other : {half, brain}) {
    EXPECT_EQ(other.mask_hash, single.mask_hash);
    EXPECT_EQ(other.nonfinite_hash, single.nonfinite_hash);
  }
  EXPECT_EQ(of<float>({1, -kInf, kNan}).mask_hash, single.mask_hash);
  EXPECT_NE(of<float>({-1e9, 1, kNan}).mask_hash, single.mask_hash);
  EXPECT_NE(of<float>({kNan, -1e9, 1}).nonfinite_hash, single.nonfinite_hash);
  EXPECT_EQ(of<int64_t>({INT64_MIN}, DType::int64).mask_count, 0);
}

TEST(Fingerprint, DecodesEachFormat) {
  const auto value = [](DType dtype, uint64_t bits) {
    return of<uint64_t>({bits}, dtype).sketch[0];
  };
  EXPECT_EQ(value(DType::float8_e4m3fn, 0xFE), -448);
  EXPECT_EQ(value(DType::float8_e4m3fn, 1), 0x1p-9);
  EXPECT_EQ(value(DType::float8_e4m3fnuz, 0x7F), 240);
  EXPECT_EQ(value(DType::float8_e5m2, 0x7B), 57344);
  EXPECT_EQ(value(DType::float8_e5m2, 0xFC), -kInf);
  EXPECT_EQ(value(DType::float8_e5m2fnuz, 0x7F), 57344);
  EXPECT_EQ(value(DType::float8_e5m2fnuz, 1), 0x1p-17);
  EXPECT_EQ(value(DType::float8_e8m0fnu, 0), 0x1p-127);
  EXPECT_EQ(value(DType::float8_e8m0fnu, 0xFE), 0x1p127);
  EXPECT_EQ(value(DType::float16, 0x8001), -0x1p-24);
  EXPECT_EQ(value(DType::int8, 0xFF), -1);
  EXPECT_EQ(value(DType::uint64, UINT64_MAX), 0x1p64);
  EXPECT_TRUE(std::isnan(value(DType::float8_e4m3fn, 0x7F)));
  EXPECT_TRUE(std::isnan(value(DType::float8_e4m3fnuz, 0x80)));
  EXPECT_EQ(of<float>({1, 2, 3, 4}, DType::complex64).count, 4);
}

TEST(Fingerprint, EqualValuesHaveEqualSketchesInAnyDType) {
  std::vector<int16_t> integers(20000);
  std::mt19937_64 random(4);
  for (int16_t& x : integers) x = static_cast<int16_t>(random());
  const Fingerprint single = of(std::vector<float>(integers.begin(), integers.end()));
  const std::vector<double> doubles(integers.begin(), integers.end());
  EXPECT_EQ(differences(single, of(integers, DType::int16)), "hash ");
  EXPECT_EQ(differences(single, of(doubles, DType::float64)), "hash ");
}

// Sums of weakly mixed words collide on just such patterns.
TEST(Fingerprint, HashTellsApartEveryPairOfMovedOrFlippedElements) {
  constexpr size_t kSize = 400;
  std::set<uint64_t> hashes;
  for (const auto& [usual, other] : {std::pair{0.F, 1.F}, {1.F, -1.F}, {0.F, -0.F}}) {
    std::vector<float> values(kSize, usual);
    for (size_t i = 0; i < kSize; ++i) {
      for (size_t j = 0; j < i; ++j) {
        values[i] = values[j] = other;
        hashes.insert(of(values).hash);
        values[i] = values[j] = usual;
      }
    }
  }
  EXPECT_EQ(hashes.size(), 3 * kSize * (kSize - 1) / 2);
}

// A change here makes old traces incomparable with new ones.
TEST(Fingerprint, IsPinnedByTheFileFormat) {
  std::mt19937_64 random(5);
  std::vector<float> values(300007);
  for (float& x : values) x = std::ldexp(static_cast<float>(random() >> 40U) - 0x1p23F, -23) / 3;
  for (size_t i = 0; i < values.size(); i += 7) values[i] *= 0x1p-30F;
  values[77] = kNan;
  values[100000] = -1e9;
  const Fingerprint f = of(values);
  EXPECT_EQ(f.hash, 0xb83e7bedcdaecdaa);
  EXPECT_EQ(f.nonfinite_hash, 0x742b509c7c145edc);
  EXPECT_EQ(f.mask_hash, 0x401db51ae5e105e5);
  const double error = kWideSumAccuracy * std::sqrt(f.sum_squares);
  EXPECT_NEAR(f.sum, -0x1.8061da3e056f4p+3, error);
  EXPECT_NEAR(f.sum_squares, 0x1.29084caf06c79p+13, kWideSumAccuracy * f.sum_squares);
  EXPECT_NEAR(f.sketch[0], -0x1.0f92da047b341p+3, error);
  EXPECT_NEAR(f.sketch[31], -0x1.5eb683f4ccafap+4, error);
}

constexpr size_t kRows = 128;
constexpr size_t kRowLength = 512;
using Matrix = std::vector<float>;

float one_ulp_off(float x, uint64_t noise) {
  return std::bit_cast<float>(std::bit_cast<uint32_t>(x) + (noise % 2 == 0 ? 1 : -1));
}

// The sketch's estimate of the distance over the true distance, for 300 seeds, in order.
std::vector<double> estimate_ratios(const std::function<void(Matrix&, std::mt19937_64&)>& change) {
  std::mt19937_64 random(6);
  Matrix pool(2 * kRows * kRowLength);
  for (float& x : pool) x = std::normal_distribution<float>()(random);
  std::vector<double> ratios;
  for (int seed = 0; seed < 300; ++seed) {
    const float* start = &pool[random() % (kRows * kRowLength)];
    const Matrix a(start, start + kRows * kRowLength);
    Matrix b = a;
    change(b, random);
    double truth = 0;
    for (size_t i = 0; i < a.size(); ++i) truth += std::pow(double{a[i]} - b[i], 2);
    const Fingerprint fa = of(a);
    const Fingerprint fb = of(b);
    double estimate = 0;
    for (size_t i = 0; i < kSketchBuckets; ++i)
      estimate += std::pow(fa.sketch[i] - fb.sketch[i], 2);
    ratios.push_back(std::sqrt(estimate / truth));
  }
  std::sort(ratios.begin(), ratios.end());
  return ratios;
}

// With 32 buckets the 1st and 99th percentiles are 0.72 and 1.29 at best, give or take sampling.
void expect_good_estimates(const std::vector<double>& ratios) {
  ::testing::Test::RecordProperty("percentile_1", std::to_string(ratios[3]));
  ::testing::Test::RecordProperty("percentile_99", std::to_string(ratios[296]));
  EXPECT_GT(ratios[3], 0.67);
  EXPECT_LT(ratios[296], 1.36);
  EXPECT_NEAR(ratios[150], 1, 0.04);
}

TEST(Sketch, EstimatesOneUlpEverywhere) {
  expect_good_estimates(estimate_ratios([](Matrix& m, auto& random) {
    for (float& x : m) x = one_ulp_off(x, random());
  }));
}

TEST(Sketch, EstimatesRoundingToBfloat16) {
  expect_good_estimates(estimate_ratios([](Matrix& m, auto&) {
    for (float& x : m) x = std::bit_cast<float>((std::bit_cast<uint32_t>(x) + 0x8000) & 0xFFFF0000);
  }));
}

TEST(Sketch, EstimatesOneColumn) {
  expect_good_estimates(estimate_ratios([](Matrix& m, auto& random) {
    for (size_t i = random() % kRowLength; i < m.size(); i += kRowLength) m[i] *= 1.01F;
  }));
}

TEST(Sketch, EstimatesTwoRowsSwapped) {
  expect_good_estimates(estimate_ratios([](Matrix& m, auto& random) {
    float* first = &m[random() % (kRows / 2) * kRowLength];
    std::swap_ranges(first, first + kRowLength, first + (1 + random() % (kRows / 2)) * kRowLength);
  }));
}

TEST(Sketch, MeasuresOneUlpOfOneElement) {
  const std::vector<double> ratios = estimate_ratios([](Matrix& m, auto& random) {
    float& x = m[random() % m.size()];
    x = one_ulp_off(x, random());
  });
  EXPECT_NEAR(ratios.front(), 1, 1e-3);
  EXPECT_NEAR(ratios.back(), 1, 1e-3);
}

}  // namespace
}  // namespace numtrace::testing
