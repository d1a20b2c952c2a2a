#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "analyzer/result.h"
#include "trace/dtype.h"

namespace numtrace {

struct Snapshot {
  std::span<const std::byte> bytes;
  DType dtype;
};

// Element by element. `sizes` is the shape in which the worst places are given.
ExactFigures compare_snapshots(const Snapshot& a, const Snapshot& b,
                               std::span<const int64_t> sizes);

}  // namespace numtrace
