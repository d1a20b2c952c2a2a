#pragma once

#include <cmath>
#include <cstdint>

#include "analyzer/joint.h"
#include "trace/fingerprint/fingerprint.h"

namespace numtrace {

// How far apart two tensors are, estimated from their fingerprints.
struct Distance {
  double absolute = 0;  // L2 norm of the difference of the ordinary elements.
  double norm = 0;      // The larger of the two norms.
  double changed = 0;   // Roughly how many elements differ; for exact types only.
  // From totals alone `absolute` is only the least that it can be, and this is a guess at it.
  float guess = -1;
  float imprecision = 0;  // How much of the relative error may be the measurement's own.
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

// A fingerprint with the type of its tensor.
struct Fingerprinted {
  const Fingerprint& fingerprint;
  DType dtype;
  const Joint* joint = nullptr;

  [[nodiscard]] Basis basis() const { return joint == nullptr ? Basis::whole : joint->basis; }
};

// Whether what is known of the two has anything in common. True for all tensors of plain runs.
bool can_compare(const Fingerprinted& a, const Fingerprinted& b);

// Large negative numbers are taken for a mask, and so for all alike, where they stand beside far
// smaller ones. With `masks_count`, their values are compared wherever both tensors have them.
Distance measure(const Fingerprinted& a, const Fingerprinted& b, bool masks_count = false);

// For tensors stored whole, which hold their NaN, inf and mask values in place.
bool is_ordinary(const Fingerprint& fingerprint, double element);

// Whether every element seems to be an integer that the type holds exactly.
bool holds_integers(const Fingerprinted& tensor);

// Rounds to 16 bits or fewer.
bool is_coarse(DType dtype);

// These leave out the values of a mask.
double norm_of(const Fingerprint& fingerprint);
double largest_magnitude(const Fingerprint& fingerprint);
double standard_deviation(const Fingerprint& fingerprint);

}  // namespace numtrace
