#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "trace/fingerprint/rows.h"
#include "trace/records.h"

namespace numtrace {

// The bytes of a view. They all lie in runs of `run` bytes that start a multiple of `period` after
// `begin`; without holes, `period` is 0.
struct Region {
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t period = 0;
  uint64_t run = 0;

  // Never false for views that share a byte.
  [[nodiscard]] bool may_overlap(const Region& other) const;
  // Never true unless every byte of `other` is in this region.
  [[nodiscard]] bool covers(const Region& other) const {
    return period == 0 && begin <= other.begin && other.end <= end;
  }
};

// A row of the table `layouts` with what follows from it, worked out once.
struct TensorLayout {
  TensorLayout(const Layout& layout, std::span<const int64_t> sizes,
               std::span<const int64_t> strides);

  [[nodiscard]] TensorView view(const void* data) const {
    return {data, row.dtype, row.rank, extents.data(), extents.data() + row.rank};
  }
  // Nothing has to be fetched of an empty tensor, wherever it lies.
  [[nodiscard]] bool on_host() const { return row.device_type == DeviceType::cpu || bytes == 0; }
  [[nodiscard]] Region region_at(uint64_t offset) const {
    return {offset, offset + region.end, region.period, region.run};
  }

  LayoutId id = 0;
  Layout row;
  std::vector<int64_t> extents;  // Sizes, then strides.
  uint64_t bytes = 0;            // Of the elements, were they contiguous.
  uint64_t order = 0;            // Equal for layouts that visit the same bytes in the same order.
  Region region;
  RowShape row_shape;
};

// A hash of some bytes spread over a host tensor: of all of them, if it is small and has no holes.
uint64_t probe_bytes(const void* data, const TensorLayout& layout);

}  // namespace numtrace
