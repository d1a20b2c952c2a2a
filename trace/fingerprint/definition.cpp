#include "trace/fingerprint/definition.h"

#include <cmath>
#include <limits>

namespace numtrace::fp {
namespace {

// Processors disagree on the sign and payload of a NaN.
double with_one_nan(double value) {
  return std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value;
}

// An extreme of no scalars is still infinite. Which zero was seen first must not show either.
// Integer tests, so that the caller's floating-point mode does not matter.
double extreme_or_zero(double value) {
  const uint64_t magnitude = reinterpret_bits<uint64_t>(value) << 1U;
  return magnitude == 0 || magnitude == reinterpret_bits<uint64_t>(infinity()) << 1U ? 0.0 : value;
}

}  // namespace

Partial empty_partial() { return {empty_tally(), {}}; }

void append(Partial& into, const Partial& next) {
  merge(into.tally, next.tally);
  for (uint32_t i = 0; i < kSumCount; ++i) into.sums[i] += next.sums[i];
}

Fingerprint finish(const Partial& total, DType scalar, uint64_t count) {
  const Tally& tally = total.tally;
  Fingerprint result;
  result.hash = random_word(tally.hash + mix(count, static_cast<uint64_t>(scalar)));
  result.count = count;
  result.nan_count = tally.nan_count;
  result.pos_inf_count = tally.pos_inf_count;
  result.neg_inf_count = tally.neg_inf_count;
  result.mask_count = tally.mask_count;
  result.nonfinite_hash = tally.nonfinite_hash;
  result.mask_hash = tally.mask_hash;
  result.mask_sum = total.sums[folded_index(kMaskLane)];
  result.min = extreme_or_zero(tally.min);
  result.max = extreme_or_zero(tally.max);
  result.min_magnitude = extreme_or_zero(tally.min_magnitude);
  result.sum = with_one_nan(total.sums[folded_index(kSumLane)]);
  result.sum_squares = total.sums[folded_index(kSquareLane)];
  for (uint32_t i = 0; i < kColumns; ++i) result.sketch[i] = with_one_nan(total.sums[i]);
  return result;
}

}  // namespace numtrace::fp
