#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "trace/fingerprint/fingerprint.h"

namespace numtrace {

// The two scores between which a choice of the `chosen` largest was closest: for each row along
// `dimension`, its `chosen`-th largest element and the next one, in their own type. NaN counts as
// largest. The rows must be longer than `chosen`.
std::vector<std::byte> top_two(const TensorView& scores, size_t dimension, int64_t chosen);

}  // namespace numtrace
