#include "inject/recorder/layout.h"

#include <algorithm>
#include <numeric>

#include "inject/recorder/hash.h"

namespace numtrace {
namespace {

struct Axis {
  uint64_t size;
  uint64_t stride;  // Bytes.
};

// Outermost first, without axes of one element, and with neighbours merged where they can be.
std::vector<Axis> merged_axes(std::span<const int64_t> sizes, std::span<const int64_t> strides,
                              uint64_t element) {
  std::vector<Axis> axes;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const Axis axis{static_cast<uint64_t>(sizes[i]), static_cast<uint64_t>(strides[i]) * element};
    if (axis.size == 1) continue;
    if (!axes.empty() && axes.back().stride == axis.size * axis.stride) {
      axes.back() = {axes.back().size * axis.size, axis.stride};
    } else {
      axes.push_back(axis);
    }
  }
  return axes;
}

Region region_of_axes(std::vector<Axis> axes, uint64_t element) {
  std::ranges::sort(axes, {}, &Axis::stride);
  Region region{0, element, 0, element};
  for (const Axis& axis : axes) {
    region.end += (axis.size - 1) * axis.stride;
    if (region.period == 0 && axis.stride <= region.run) {
      region.run = region.end;
    } else {
      region.period = std::gcd(region.period, axis.stride);
    }
  }
  return region;
}

}  // namespace

bool Region::may_overlap(const Region& other) const {
  if (end <= other.begin || other.end <= begin || begin == end || other.begin == other.end) {
    return false;
  }
  const uint64_t common = std::gcd(period, other.period);
  if (common == 0) return true;
  const uint64_t ahead = (other.begin % common + common - begin % common) % common;
  return ahead < run || common - ahead < other.run;
}

TensorLayout::TensorLayout(const Layout& layout, std::span<const int64_t> sizes,
                           std::span<const int64_t> strides)
    : row(layout),
      extents(sizes.begin(), sizes.end()),
      row_shape(numtrace::row_shape(layout.dtype, sizes)) {
  extents.insert(extents.end(), strides.begin(), strides.end());
  const uint64_t element = dtype_info(row.dtype).size;
  bytes = std::accumulate(sizes.begin(), sizes.end(), element, std::multiplies<>());
  const std::vector<Axis> axes = merged_axes(sizes, strides, element);
  order = hash_words(row.dtype);
  for (const Axis& axis : axes) order = hash_words(order, axis.size, axis.stride);
  if (bytes != 0) region = region_of_axes(axes, element);
}

uint64_t probe_bytes(const void* data, const TensorLayout& layout) {
  constexpr uint64_t kWhole = 512;
  constexpr uint64_t kPiece = 32;
  constexpr uint64_t kPieces = 4;
  const auto* first = static_cast<const std::byte*>(data);
  const Region& region = layout.region;
  if (region.period == 0 && region.end <= kWhole) return XXH3_64bits(first, region.end);

  // Holes belong to other tensors. Only the first and the last run surely belong to this one.
  const uint64_t piece = std::min(kPiece, region.run);
  uint64_t hash = XXH3_64bits(first + region.end - piece, piece);
  for (uint64_t i = 0; i < kPieces; ++i) {
    hash = XXH3_64bits_withSeed(first + (region.run - piece) / kPieces * i, piece, hash);
  }
  return hash;
}

}  // namespace numtrace
