#pragma once

#include <cmath>
#include <cstdint>

#include "analyzer/load/graph.h"

namespace numtrace {

// How far apart two tensors are, estimated from their fingerprints.
struct Distance {
  double absolute = 0;  // L2 norm of the difference of the ordinary elements.
  double norm = 0;      // The larger of the two norms.
  double changed = 0;   // Roughly how many elements differ; for exact types only.
  bool identical = true;
  bool nonfinite_differs = false;
  bool mask_differs = false;
  bool size_differs = false;

  // Whether a number describes the difference.
  [[nodiscard]] bool is_measurable() const {
    return !nonfinite_differs && !mask_differs && !size_differs;
  }
  [[nodiscard]] double relative() const { return absolute == 0 ? 0 : absolute / norm; }
  // As reports give it.
  [[nodiscard]] double error() const { return is_measurable() ? relative() : HUGE_VAL; }
  [[nodiscard]] bool within(double tolerance) const {
    return is_measurable() && relative() <= tolerance;
  }
};

// Both must have been read.
Distance measure(const Tensor& a, const Tensor& b);

// For tensors stored whole, which hold their NaN, inf and mask values in place.
bool is_ordinary(const Fingerprint& print, double element);

double norm_of(const Fingerprint& print);
double largest_magnitude(const Fingerprint& print);
double standard_deviation(const Fingerprint& print);

}  // namespace numtrace
