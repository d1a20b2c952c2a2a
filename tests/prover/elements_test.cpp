#include "prover/elements.h"

#include <gtest/gtest.h>

#include <cmath>
#include <span>

namespace numtrace {
namespace {

template <class T>
Elements elements_of(const std::vector<T>& numbers, DType dtype) {
  const auto bytes = std::as_bytes(std::span(numbers));
  return {{bytes.begin(), bytes.end()}, dtype};
}

Elements doubles(const std::vector<double>& numbers) {
  return elements_of(numbers, DType::float64);
}

TEST(Convert, RoundsToNearestWithTiesToEven) {
  const Elements from = doubles({1 + 0x1p-8, 1 + 0x3p-8, 1 + 0x1.1p-8, -0.0, 1e39, -HUGE_VAL});
  const std::vector<uint16_t> bits{0x3F80, 0x3F82, 0x3F81, 0x8000, 0x7F80, 0xFF80};
  EXPECT_EQ(convert(from, DType::bfloat16).bytes, elements_of(bits, DType::bfloat16).bytes);
}

TEST(Convert, KeepsSubnormalsAndOverflowsWhereFloat16Does) {
  const Elements from = doubles({0x1p-24, 0x1p-25, 65519, 65520});
  const std::vector<uint16_t> bits{1, 0, 0x7BFF, 0x7C00};
  EXPECT_EQ(convert(from, DType::float16).bytes, elements_of(bits, DType::float16).bytes);
}

TEST(Convert, EverySmallFloatSurvivesTheWayThroughFloat32) {
  std::vector<uint8_t> all(256);
  for (size_t i = 0; i < all.size(); ++i) all[i] = static_cast<uint8_t>(i);
  for (const DType dtype :
       {DType::float8_e4m3fn, DType::float8_e4m3fnuz, DType::float8_e5m2, DType::float8_e5m2fnuz}) {
    const Elements before = elements_of(all, dtype);
    EXPECT_EQ(exact_error(before, convert(convert(before, DType::float32), dtype)), 0);
  }
}

TEST(Convert, ChangesTheWidthOfIntegers) {
  const Elements from = elements_of<int64_t>({-3, 70000}, DType::int64);
  EXPECT_EQ(convert(from, DType::int32).bytes,
            elements_of<int32_t>({-3, 70000}, DType::int32).bytes);
  EXPECT_FALSE(is_convertible(DType::float32, DType::int32));
  EXPECT_FALSE(is_convertible(DType::complex64, DType::float64));
}

TEST(ExactError, LeavesMasksOutAndHasNoNumberForAMovedNan) {
  EXPECT_DOUBLE_EQ(exact_error(doubles({3, 4, -1e30}), doubles({3, 3, -HUGE_VAL})), 0.2);
  EXPECT_EQ(exact_error(doubles({NAN, 1}), doubles({NAN, 1})), 0);
  EXPECT_EQ(exact_error(doubles({NAN, 1}), doubles({1, NAN})), HUGE_VAL);
}

}  // namespace
}  // namespace numtrace
