#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "trace/fingerprint/fingerprint.h"

namespace numtrace {

// Shows how narrowly argmax or topk chose. For each row along `dimension` it returns the
// `chosen`-th largest score and the next one, in their own type. NaN counts as largest. The rows
// must be longer than `chosen`.
std::vector<std::byte> top_two(const TensorView& scores, size_t dimension, int64_t chosen);

}  // namespace numtrace
