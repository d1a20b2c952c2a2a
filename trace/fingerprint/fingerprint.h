#pragma once

#include <cstddef>
#include <cstdint>

#include "trace/dtype.h"

namespace numtrace {

inline constexpr size_t kSketchBuckets = 32;

// What one pass over a tensor, in logical row-major order, leaves of it. A complex element counts
// as two scalars. "Ordinary" scalars are the finite ones that are not mask values (floating-point
// numbers at or below about -1e9, or next to float16's lowest), which would drown the others.
struct Fingerprint {
  uint64_t hash;   // Exact, and sensitive to position.
  uint64_t count;  // Scalars.
  uint64_t nan_count;
  uint64_t pos_inf_count;
  uint64_t neg_inf_count;
  uint64_t mask_count;
  uint64_t nonfinite_hash;  // Where NaN, +inf and -inf are, whatever the dtype; 0 if nowhere.
  uint64_t mask_hash;       // Where mask values and -inf are, taken as one kind; 0 if nowhere.
  double mask_sum;          // Sum of the mask values times 2^-64.
  // Of the ordinary scalars; 0 when there is none.
  double min;
  double max;
  double min_magnitude;  // Smallest that is not zero.
  double sum;
  double sum_squares;
  // Signed sums of the ordinary scalars. Up to kSketchBuckets scalars are stored as they are
  // instead, NaN, inf and mask values included, followed by zeros.
  double sketch[kSketchBuckets];

  [[nodiscard]] bool is_whole() const { return count <= kSketchBuckets; }
};

// Memory that can be read on the host. Sizes and strides count elements.
struct TensorView {
  const void* data;
  DType dtype;
  size_t rank;
  const int64_t* sizes;
  const int64_t* strides;
};

// The SIMD version. The result does not depend on `threads`, the processor or the rounding mode.
Fingerprint fingerprint(const TensorView& tensor, int threads = 1);

// The definition, written plainly.
Fingerprint reference_fingerprint(const TensorView& tensor);

}  // namespace numtrace
