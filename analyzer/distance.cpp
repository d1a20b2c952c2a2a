#include "analyzer/distance.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace numtrace {
namespace {

constexpr double kMaskSumScale = 0x1p64;

// Next to ordinary values this large, the ones below the mask threshold are data too.
bool masks_are_data(const Fingerprint& print) { return largest_magnitude(print) > 1e7; }

bool same_nonfinite(const Fingerprint& a, const Fingerprint& b) {
  if (a.nonfinite_hash == b.nonfinite_hash) return true;
  // One run masks with -inf and the other with a large number.
  return a.mask_hash == b.mask_hash && a.nan_count + a.pos_inf_count == 0 &&
         b.nan_count + b.pos_inf_count == 0;
}

double count_changed(const Fingerprint& a, const Fingerprint& b, double absolute, int buckets) {
  if (a.is_whole()) return std::max(buckets, 1);
  constexpr auto kAll = static_cast<double>(kSketchBuckets);
  // How many throws it takes, on average, to hit that many buckets.
  const double throws = -kAll * std::log1p(-std::min<double>(buckets, kAll - 0.5) / kAll);
  const double range = std::max(1.0, std::max(a.max, b.max) - std::min(a.min, b.min));
  return std::max({1.0, std::floor(throws), absolute * absolute / (range * range)});
}

}  // namespace

bool is_ordinary(const Fingerprint& print, double element) {
  return std::isfinite(element) && (print.mask_count == 0 || element >= std::min(print.min, 0.0));
}

double norm_of(const Fingerprint& print) {
  if (std::isfinite(print.sum_squares)) return std::sqrt(print.sum_squares);
  return largest_magnitude(print);
}

double largest_magnitude(const Fingerprint& print) {
  return std::max(std::abs(print.min), std::abs(print.max));
}

double standard_deviation(const Fingerprint& print) {
  const double count = std::max(1.0, static_cast<double>(print.count));
  const double mean = print.sum / count;
  return std::sqrt(std::max(0.0, print.sum_squares / count - mean * mean));
}

Distance measure(const Tensor& a, const Tensor& b) {
  const Fingerprint& x = *a.print;
  const Fingerprint& y = *b.print;
  Distance distance{.norm = std::max(norm_of(x), norm_of(y))};
  if (x.count == y.count && x.hash == y.hash && a.dtype == b.dtype) return distance;
  distance.identical = false;
  distance.size_differs = x.count != y.count;
  if (distance.size_differs) return distance;

  // Scaled, so that the squares of very large or small numbers stay in range.
  const double scale = std::max({largest_magnitude(x), largest_magnitude(y), 1e-300});
  const double inverse = 1 / scale;
  double squares = 0;
  int buckets = 0;
  for (size_t i = 0; i < kSketchBuckets; ++i) {
    if (x.is_whole() && !(is_ordinary(x, x.sketch[i]) && is_ordinary(y, y.sketch[i]))) continue;
    const double difference = (x.sketch[i] - y.sketch[i]) * inverse;
    squares += difference * difference;
    buckets += difference != 0 ? 1 : 0;
  }
  // The sketch may come out low; the true distance is at least what the extremes moved.
  distance.absolute = std::max(std::sqrt(squares) * scale,
                               std::max(std::abs(x.max - y.max), std::abs(x.min - y.min)));
  if (std::isnan(distance.absolute)) distance.absolute = std::numeric_limits<double>::max();
  distance.norm = std::max(distance.norm, distance.absolute / 2);
  distance.nonfinite_differs = !same_nonfinite(x, y);
  distance.mask_differs = x.mask_hash != y.mask_hash;
  if (x.mask_count > 0 && (masks_are_data(x) || masks_are_data(y))) {
    const double per_element = kMaskSumScale / std::sqrt(static_cast<double>(x.mask_count));
    distance.absolute += std::abs(x.mask_sum - y.mask_sum) * per_element;
    distance.norm += std::abs(x.mask_sum) * per_element;
  }
  const bool exact = !is_floating(a.dtype) && !is_floating(b.dtype);
  if (exact && (a.dtype == b.dtype || distance.absolute > 0)) {
    distance.changed = count_changed(x, y, distance.absolute, buckets);
    distance.absolute = std::max(distance.absolute, 1.0);
    distance.norm = std::max(distance.norm, 1.0);
  }
  return distance;
}

}  // namespace numtrace
