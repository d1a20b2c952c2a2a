#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "trace/fingerprint/rows.h"

namespace numtrace::testing {

struct TestTensor {
  DType dtype = DType::float32;
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;
  std::vector<char> storage;  // Ends with the last element, so that a sanitizer sees overruns.
  size_t offset = 0;          // Bytes.

  [[nodiscard]] TensorView view() const { return view_at(storage.data()); }
  [[nodiscard]] TensorView view_at(const void* copy) const {
    return {static_cast<const char*>(copy) + offset, dtype, sizes.size(), sizes.data(),
            strides.data()};
  }
  [[nodiscard]] std::string describe() const;
};

// Contiguous, permuted, sliced or expanded; of normal numbers, arbitrary bits or a mixture.
TestTensor random_tensor(std::mt19937_64& random, DType dtype, int64_t max_elements);

// Fills the storage of a tensor whose dtype, sizes, strides and offset are set.
void fill_randomly(std::mt19937_64& random, TestTensor& tensor);

// Tensors whose squares underflow or overflow in float32, in part or wholly, or whose sums round
// the same way in every tile.
std::vector<TestTensor> bfloat16_extremes();

// The names of the fields whose bits differ.
std::string differences(const Fingerprint& a, const Fingerprint& b);

// The names of the fields that are further from the reference's than the definition allows.
std::string inaccuracies(const BandedFingerprint& found, const TensorView& tensor);
std::string inaccuracies(const BandedFingerprint& found, const BandedFingerprint& expected,
                         DType dtype);
std::string inaccuracies(std::span<const RowSignature> found, const TensorView& tensor);

}  // namespace numtrace::testing
