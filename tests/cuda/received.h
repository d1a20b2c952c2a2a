#pragma once

#include <optional>
#include <string>
#include <vector>

#include "inject/cuda/inbox.h"
#include "tests/fingerprint/random_tensor.h"

namespace numtrace::testing {

// Keeps what a queue delivers for one tensor.
struct Received {
  cuda::Delivery delivery() {
    return [this](const cuda::Answer* answer) {
      if (answer == nullptr) return;
      fingerprint = answer->fingerprint;
      rows.assign(answer->rows.begin(), answer->rows.end());
    };
  }

  // Against the reference, for a request with rows.
  [[nodiscard]] std::string inaccuracies(const TensorView& tensor) const {
    if (!fingerprint) return "no result";
    return testing::inaccuracies(*fingerprint, tensor) + testing::inaccuracies(rows, tensor);
  }

  std::optional<BandedFingerprint> fingerprint;
  std::vector<RowSignature> rows;
};

}  // namespace numtrace::testing
