#pragma once

#include <cstddef>
#include <vector>

#include "analyzer/both.h"
#include "analyzer/distance.h"
#include "trace/dtype.h"

namespace numtrace {

// A whole tensor in row-major order.
struct Elements {
  std::vector<std::byte> bytes;
  DType dtype = DType::bytes;
};

bool is_convertible(DType from, DType to);

// Rounds to the nearest, ties to even. The types must be convertible.
Elements convert(Elements elements, DType to);

// The distance that fingerprints estimate: of the ordinary scalars, with the rest held apart.
Distance exact_distance(const Elements& a, const Elements& b);

// Relative, and infinite where no number describes the difference.
double exact_error(const Elements& a, const Elements& b);

}  // namespace numtrace
