#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "trace/dtype.h"
#include "trace/fingerprint/bands.h"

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

// A fingerprint as it is taken. A trace keeps the bands in a table of their own.
struct BandedFingerprint : Fingerprint {
  uint32_t band_count;
  Band band_slots[kMaxBands];

  [[nodiscard]] std::span<const Band> bands() const { return {band_slots, band_count}; }
};

// Hashes, counts and extremes are the same on every device. Sums repeat on one device, and
// elsewhere miss their exact values by no more than these fractions: the sketch of the tensor's
// norm, `sum_squares` and `mask_sum` of themselves, and `sum` of the sum of the magnitudes.
inline constexpr double kNarrowSumAccuracy = 0x1p-20;  // Floats of 16 bits or fewer.
inline constexpr double kWideSumAccuracy = 0x1p-40;    // All other types.
// The same for rows and bands of the wider types, which are rounded to floats. It is a fraction of
// the norm or the projections, whichever is larger; for a band's projections, of its spans' number.
inline constexpr double kWideSignatureAccuracy = 0x1p-22;

inline bool is_summed_narrowly(DType dtype) {
  return is_floating(dtype) && dtype_info(dtype_info(dtype).scalar).size <= 2;
}
inline double sum_accuracy(DType dtype) {
  return is_summed_narrowly(dtype) ? kNarrowSumAccuracy : kWideSumAccuracy;
}
inline double signature_accuracy(DType dtype) {
  return is_summed_narrowly(dtype) ? kNarrowSumAccuracy : kWideSignatureAccuracy;
}

// Memory that can be read on the host. Sizes and strides count elements.
struct TensorView {
  const void* data;
  DType dtype;
  size_t rank;
  const int64_t* sizes;
  const int64_t* strides;
};

// The SIMD version. The result does not depend on `threads`, the strides or the rounding mode.
BandedFingerprint fingerprint(const TensorView& tensor, int threads = 1);

// The definition, written plainly.
BandedFingerprint reference_fingerprint(const TensorView& tensor);

}  // namespace numtrace
