#include "trace/fingerprint/definition.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace numtrace {

uint32_t band_count(DType dtype, uint64_t scalars) {
  return scalars > fp::kBatchScalars && is_floating(dtype) ? fp::Tree(scalars).bands : 0;
}

BandRange band_range(uint64_t scalars, uint32_t band) {
  const fp::Tree tree(scalars);
  const uint32_t first = tree.first_span(band);
  const uint32_t end = tree.first_span(band + 1);
  return {first * tree.span_scalars, std::min(end * tree.span_scalars, scalars) - 1, end - first};
}

namespace fp {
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

double span_term(const Partial& span, uint32_t projection) {
  const double* buckets = span.sums + projection * kProjectionBuckets;
  return band_term(std::accumulate(buckets, buckets + kProjectionBuckets, 0.0),
                   span.sums[folded_index(kSquareLane)]);
}

}  // namespace

Partial empty_partial() { return {empty_tally(), {}}; }

void append(Partial& into, const Partial& next) {
  merge(into.tally, next.tally);
  for (uint32_t i = 0; i < kSumCount; ++i) into.sums[i] += next.sums[i];
}

BandSums::BandSums(const Partial& first_span)
    : total(first_span), projections{span_term(total, 0), span_term(total, 1)} {}

void BandSums::add(const Partial& span) {
  append(total, span);
  for (uint32_t k = 0; k < kBandProjections; ++k) projections[k] += span_term(span, k);
}

Band BandSums::finish() const {
  return {static_cast<float>(std::sqrt(total.sums[folded_index(kSquareLane)])),
          {static_cast<float>(projections[0]), static_cast<float>(projections[1])}};
}

void add_to_row(RowSums& row, DType scalar, uint64_t column, double value) {
  if (!std::isfinite(value) || value <= mask_limit(scalar)) return;
  row.projections[column % kRowProjections] += is_negated_column(column) ? -value : value;
  row.squares += value * value;
}

RowSignature finish_row(const RowSums& row) {
  RowSignature result{static_cast<float>(std::sqrt(row.squares)), {}};
  for (uint32_t k = 0; k < kRowProjections; ++k) {
    result.projections[k] = static_cast<float>(row.projections[k]);
  }
  return result;
}

BandedFingerprint finish(const Partial& total, const Band* bands, DType scalar, uint64_t count) {
  const Tally& tally = total.tally;
  BandedFingerprint result;
  result.band_count = band_count(scalar, count);
  std::copy_n(bands, result.band_count, result.band_slots);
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

}  // namespace fp
}  // namespace numtrace
