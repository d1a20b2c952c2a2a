#include "inject/recorder/top_two.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "trace/fingerprint/scalar.h"

namespace numtrace {
namespace {

// In elements, for rows in row-major order of the other dimensions.
int64_t offset_of_row(const TensorView& scores, size_t dimension, int64_t row) {
  int64_t offset = 0;
  for (size_t axis = scores.rank; axis-- > 0;) {
    if (axis == dimension) continue;
    offset += row % scores.sizes[axis] * scores.strides[axis];
    row /= scores.sizes[axis];
  }
  return offset;
}

}  // namespace

std::vector<std::byte> top_two(const TensorView& scores, size_t dimension, int64_t chosen) {
  int64_t rows = 1;
  for (size_t axis = 0; axis < scores.rank; ++axis)
    rows *= axis == dimension ? 1 : scores.sizes[axis];
  const uint32_t size = dtype_info(scores.dtype).size;
  std::vector<std::pair<double, uint64_t>> elements(scores.sizes[dimension]);
  std::vector<std::byte> result;
  for (int64_t row = 0; row < rows; ++row) {
    int64_t offset = offset_of_row(scores, dimension, row);
    for (auto& [score, bits] : elements) {
      bits = fp::load_bits(static_cast<const char*>(scores.data), offset, size);
      score = fp::decode(scores.dtype, bits);
      if (std::isnan(score)) score = fp::infinity();
      offset += scores.strides[dimension];
    }
    std::ranges::partial_sort(elements, elements.begin() + chosen + 1, std::greater<>());
    for (const int64_t place : {chosen - 1, chosen}) {
      const auto* bits = reinterpret_cast<const std::byte*>(&elements[place].second);
      result.insert(result.end(), bits, bits + size);
    }
  }
  return result;
}

}  // namespace numtrace
