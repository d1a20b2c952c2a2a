#include "tests/fingerprint/random_tensor.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

namespace numtrace::testing {
namespace {

// A number near 1 with random sign and fraction, or a small integer.
uint64_t ordinary_bits(uint64_t noise, DType scalar) {
  const DTypeInfo& info = dtype_info(scalar);
  if (info.precision == 0) return noise % 100;
  const uint32_t fraction_bits = info.precision - 1;
  const uint64_t exponent = -info.min_exponent - 2 + (noise >> 60U) % 5;
  const uint64_t sign = uint64_t{1} << (8U * info.size - 1);
  return (noise & (sign | ((uint64_t{1} << fraction_bits) - 1))) | (exponent << fraction_bits);
}

// Whether two lists of sums are no further apart than `limit`. Beyond the range of their type, sums
// depend on their order and only the norm that `limit` comes from is compared.
template <class T>
bool are_close(std::span<const T> found, std::span<const T> expected, double limit) {
  if (!(limit < std::numeric_limits<T>::max() * kWideSumAccuracy)) return true;
  double distance = 0;
  for (size_t i = 0; i < found.size(); ++i)
    distance = std::hypot(distance, double{found[i]} - expected[i]);
  return distance <= limit + 4 * std::numeric_limits<T>::denorm_min();
}

bool is_close(double found, double expected, double accuracy, double least_step) {
  return found == expected ||
         std::abs(found - expected) <= accuracy * std::abs(expected) + least_step;
}

template <class Signature>
bool are_close(const Signature& found, const Signature& expected, double accuracy, double scale) {
  return is_close(found.norm, expected.norm, accuracy, std::numeric_limits<float>::denorm_min()) &&
         are_close<float>(found.projections, expected.projections, accuracy * scale);
}

}  // namespace

void fill_randomly(std::mt19937_64& random, TestTensor& tensor) {
  int64_t elements = 1;
  for (size_t d = 0; d < tensor.sizes.size(); ++d) {
    elements += std::max<int64_t>(tensor.sizes[d] - 1, 0) * tensor.strides[d];
  }
  tensor.storage.resize(tensor.offset + elements * dtype_info(tensor.dtype).size);
  const DType scalar = dtype_info(tensor.dtype).scalar;
  const size_t size = dtype_info(scalar).size;
  const uint64_t sign = uint64_t{1} << (8 * size - 1);
  const uint64_t one_in = std::array<uint64_t, 4>{1, 300, UINT64_MAX, UINT64_MAX}[random() % 4];
  const uint64_t style = random() % 6;
  for (size_t at = 0; at < tensor.storage.size(); at += size) {
    uint64_t bits = random() % one_in == 0 ? random() : ordinary_bits(random(), scalar);
    if (style == 0) bits &= ~sign;
    if (style == 1) bits |= sign;
    if (style == 2 && random() % 2 == 0) bits &= sign | 1U;  // Zeros and subnormals.
    std::memcpy(&tensor.storage[at], &bits, size);
  }
}

TestTensor random_tensor(std::mt19937_64& random, DType dtype, int64_t max_elements) {
  TestTensor tensor;
  tensor.dtype = dtype;
  const size_t rank = random() % 5;
  const double budget = std::uniform_real_distribution(0.0, std::log(max_elements))(random);
  for (size_t d = 0; d < rank; ++d) {
    const auto typical = static_cast<int64_t>(std::exp(budget / static_cast<double>(rank)));
    int64_t size = 1 + static_cast<int64_t>(random() % (2 * typical));
    if (random() % 3 == 0) size = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size)));
    tensor.sizes.push_back(random() % 50 == 0 ? 0 : size);
  }
  std::vector<size_t> order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  if (random() % 2 == 0) std::shuffle(order.begin(), order.end(), random);
  tensor.strides.resize(rank);
  int64_t stride = 1;
  for (const size_t d : order) {
    const uint64_t kind = random() % 10;
    if (kind == 0) stride *= 2;
    if (kind == 1 && stride > 1) stride += 3;
    tensor.strides[d] = kind == 2 ? 0 : stride;
    if (kind != 2) stride *= std::max<int64_t>(tensor.sizes[d], 1);
  }
  if (random() % 2 == 0) tensor.offset = random() % 9 * dtype_info(dtype).size;
  fill_randomly(random, tensor);
  return tensor;
}

std::vector<TestTensor> bfloat16_extremes() {
  std::vector<TestTensor> tensors;
  const auto add = [&](int64_t rows, auto bits_at) {
    constexpr int64_t kWidth = 1040;
    TestTensor& tensor =
        tensors.emplace_back(TestTensor{DType::bfloat16, {rows, kWidth}, {kWidth, 1}, {}, 0});
    tensor.storage.resize(2 * rows * kWidth);
    for (int64_t i = 0; i < rows * kWidth; ++i) {
      const auto bits = static_cast<uint16_t>(bits_at(i));
      std::memcpy(&tensor.storage[2 * i], &bits, sizeof bits);
    }
  };
  std::mt19937_64 random(9);
  for (const uint64_t exponent : {0, 1, 40, 52, 64, 70, 75, 80, 150, 156, 189, 191, 252}) {
    add(9, [&](int64_t) { return (random() & 0x807FU) | (exponent + random() % 3) << 7U; });
  }
  add(9, [](int64_t i) { return i == 5000 ? 1 : 0; });
  add(300, [](int64_t) { return 0x3FD5; });
  add(300, [](int64_t i) { return i % 256 < 32 ? 0x4B7F : 0x3EFF; });
  return tensors;
}

std::string TestTensor::describe() const {
  std::string text = std::string(dtype_info(dtype).name) + " +" + std::to_string(offset);
  for (size_t d = 0; d < sizes.size(); ++d) {
    text += " " + std::to_string(sizes[d]) + ":" + std::to_string(strides[d]);
  }
  return text;
}

std::string differences(const Fingerprint& a, const Fingerprint& b) {
  std::string names;
  const auto compare = [&](const char* name, auto field) {
    const auto* left = reinterpret_cast<const char*>(&(a.*field));
    const auto* right = reinterpret_cast<const char*>(&(b.*field));
    if (!std::equal(left, left + sizeof(a.*field), right)) (names += name) += ' ';
  };
  compare("hash", &Fingerprint::hash);
  compare("count", &Fingerprint::count);
  compare("nan_count", &Fingerprint::nan_count);
  compare("pos_inf_count", &Fingerprint::pos_inf_count);
  compare("neg_inf_count", &Fingerprint::neg_inf_count);
  compare("mask_count", &Fingerprint::mask_count);
  compare("nonfinite_hash", &Fingerprint::nonfinite_hash);
  compare("mask_hash", &Fingerprint::mask_hash);
  compare("mask_sum", &Fingerprint::mask_sum);
  compare("min", &Fingerprint::min);
  compare("max", &Fingerprint::max);
  compare("min_magnitude", &Fingerprint::min_magnitude);
  compare("sum", &Fingerprint::sum);
  compare("sum_squares", &Fingerprint::sum_squares);
  compare("sketch", &Fingerprint::sketch);
  return names;
}

std::string inaccuracies(const BandedFingerprint& found, const TensorView& tensor) {
  return inaccuracies(found, reference_fingerprint(tensor), tensor.dtype);
}

std::string inaccuracies(const BandedFingerprint& found, const BandedFingerprint& expected,
                         DType dtype) {
  constexpr double kLeastSquares = 0x1p-1000;  // Below it, squares are rounded as subnormals.
  const double accuracy = sum_accuracy(dtype);
  const double norm = std::sqrt(expected.sum_squares + kLeastSquares);
  // Those that are close enough are made equal.
  Fingerprint settled = found;
  if (is_close(found.mask_sum, expected.mask_sum, accuracy, 0))
    settled.mask_sum = expected.mask_sum;
  if (is_close(found.sum_squares, expected.sum_squares, accuracy, kLeastSquares)) {
    settled.sum_squares = expected.sum_squares;
  }
  if (are_close<double>({&found.sum, 1}, {&expected.sum, 1},
                        accuracy * norm * std::sqrt(expected.count))) {
    settled.sum = expected.sum;
  }
  if (!expected.is_whole() && are_close<double>(found.sketch, expected.sketch, accuracy * norm)) {
    std::ranges::copy(expected.sketch, settled.sketch);
  }
  std::string names = differences(settled, expected);
  if (found.band_count != expected.band_count) return names + "band_count ";
  for (uint32_t b = 0; b < found.band_count; ++b) {
    if (!are_close(found.bands()[b], expected.bands()[b], signature_accuracy(dtype),
                   band_range(found.count, b).spans)) {
      return names + "band " + std::to_string(b);
    }
  }
  return names;
}

std::string inaccuracies(std::span<const RowSignature> found, const TensorView& tensor) {
  const std::vector<RowSignature> expected = reference_rows(tensor);
  if (found.size() != expected.size()) return "the number of rows";
  for (size_t r = 0; r < found.size(); ++r) {
    if (!are_close(found[r], expected[r], signature_accuracy(tensor.dtype), expected[r].norm)) {
      return "row " + std::to_string(r);
    }
  }
  return "";
}

}  // namespace numtrace::testing
