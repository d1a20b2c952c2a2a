#include "trace/fingerprint/simd.h"

#include <gtest/gtest.h>

#include <cfenv>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "tests/fingerprint/random_tensor.h"
#include "trace/fingerprint/reader.h"

namespace numtrace::testing {
namespace {

void expect_all_agree(const TestTensor& tensor, int threads = 1) {
  const BandedFingerprint expected = reference_fingerprint(tensor.view());
  std::vector<RowSignature> rows(row_shape(tensor.view()).rows);
  for (const fp::InstructionSet& set : fp::instruction_sets()) {
    fp::sign_rows_with(set, tensor.view(), rows);
    const BandedFingerprint found = fp::fingerprint_with(set, tensor.view(), threads);
    EXPECT_EQ(inaccuracies(found, expected, tensor.dtype) + inaccuracies(rows, tensor.view()), "")
        << set.name << ": " << tensor.describe();
  }
}

TEST(Simd, AgreesWithTheReferenceForEveryDTypeAndLayout) {
  std::mt19937_64 random(1);
  for (size_t dtype = 0; dtype < kDTypeCount; ++dtype) {
    for (int i = 0; i < 120 && !HasFailure(); ++i) {
      expect_all_agree(random_tensor(random, static_cast<DType>(dtype), 40000));
    }
  }
}

TEST(Simd, AgreesOnEverySixteenBitNumberAlone) {
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    std::vector<uint16_t> row(fp::kColumns);
    const int64_t size = fp::kColumns;
    const int64_t stride = 1;
    const TensorView view{row.data(), dtype, 1, &size, &stride};
    for (uint32_t bits = 0; bits <= UINT16_MAX; ++bits) {
      row[bits % size] = bits;
      ASSERT_EQ(differences(fingerprint(view), reference_fingerprint(view)), "") << bits;
      row[bits % size] = 0;
    }
  }
}

TEST(Simd, SumsBfloat16OfAnyMagnitude) {
  for (const TestTensor& tensor : bfloat16_extremes()) expect_all_agree(tensor);
}

TEST(Simd, StridesChangeNoBit) {
  std::mt19937_64 random(10);
  for (int i = 0; i < 200; ++i) {
    const DType dtype = std::array{DType::bfloat16, DType::float16, DType::float32}[i % 3];
    const TestTensor tensor = random_tensor(random, dtype, 40000);
    const std::vector<std::byte> bytes = fp::row_major_bytes(fp::Strided(tensor.view()));
    std::vector<int64_t> strides(tensor.sizes.size(), 1);
    for (size_t d = strides.size(); d-- > 1;) strides[d - 1] = strides[d] * tensor.sizes[d];
    const TensorView copy{bytes.data(), dtype, strides.size(), tensor.sizes.data(), strides.data()};
    EXPECT_EQ(differences(fingerprint(copy), fingerprint(tensor.view())), "") << tensor.describe();
    std::vector<RowSignature> rows(row_shape(copy).rows);
    std::vector<RowSignature> rows_of_copy = rows;
    sign_rows(tensor.view(), rows);
    sign_rows(copy, rows_of_copy);
    EXPECT_TRUE(
        std::ranges::equal(std::as_bytes(std::span(rows)), std::as_bytes(std::span(rows_of_copy))));
  }
}

TEST(Simd, ThreadsChangeNothing) {
  std::mt19937_64 random(2);
  TestTensor long_spans{DType::bfloat16, {3001, 2903}, {2903, 1}, {}, 0};
  TestTensor transposed{DType::float32, {1999, 1801}, {1, 1999}, {}, 4};
  TestTensor rows_beyond_the_buffer{DType::float64, {3, 700001}, {1, 3}, {}, 0};
  for (TestTensor* tensor : {&long_spans, &transposed, &rows_beyond_the_buffer}) {
    fill_randomly(random, *tensor);
    expect_all_agree(*tensor, 3);
    EXPECT_EQ(differences(fingerprint(tensor->view(), 1), fingerprint(tensor->view(), 64)), "");
  }
}

TEST(Simd, IgnoresAndKeepsTheFloatingPointMode) {
  std::mt19937_64 random(3);
  for (int i = 0; i < 100; ++i) {
    const TestTensor tensor = random_tensor(random, i < 50 ? DType::float32 : DType::float64, 5000);
    const Fingerprint expected = fingerprint(tensor.view());
    const Fingerprint expected_plain = reference_fingerprint(tensor.view());
    std::fenv_t usual;
    std::fegetenv(&usual);
    std::fesetround(FE_UPWARD);
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | 0x8040U);  // Flush to zero, as linking with -Ofast does.
#endif
    std::feclearexcept(FE_ALL_EXCEPT);
    const Fingerprint fast = fingerprint(tensor.view());
    const Fingerprint plain = reference_fingerprint(tensor.view());
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
    EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0);
    std::fesetenv(&usual);
    EXPECT_EQ(differences(fast, expected) + differences(plain, expected_plain), "");
  }
}

}  // namespace
}  // namespace numtrace::testing
