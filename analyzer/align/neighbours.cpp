#include "analyzer/align/neighbours.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "analyzer/tolerances.h"

namespace numtrace {
namespace {

constexpr ptrdiff_t kSearchRadius = 48;

// The relative distance up to which two tensors are probably the same thing.
double closeness_tolerance(DType a, DType b, uint64_t count) {
  const double roundoff = std::max(unit_roundoff(a), unit_roundoff(b));
  if (is_floating(a) != is_floating(b)) return -1;
  if (roundoff == 0) return 0;
  if (count > tolerance::kFewElements) return tolerance::kClose;
  return std::clamp(tolerance::kCloseUnits * roundoff, tolerance::kCloseFewElements,
                    tolerance::kClose);
}

bool has_sketch(const Tensor& tensor) {
  return tensor.fingerprint != nullptr && tensor.basis() < Basis::totals;
}

}  // namespace

bool are_close(const Tensor& a, const Tensor& b) {
  if (a.fingerprint == nullptr || b.fingerprint == nullptr || a.count != b.count) return false;
  // Totals are only a few numbers.
  const uint64_t numbers = std::max(a.basis(), b.basis()) == Basis::totals ? 1 : a.count;
  return measure(a.numbers(), b.numbers()).within(closeness_tolerance(a.dtype, b.dtype, numbers));
}

Distance measure_pair(const Tensor& a, const Tensor& b) {
  // What the program gets to see is no mask, unless it was made from constants alone.
  const bool masks_count = a.is_result && b.is_result && a.provenance > Provenance::constant;
  Distance distance = measure(a.numbers(), b.numbers(), masks_count);
  const auto is_mask_value = [](const Tensor& tensor) {
    return tensor.provenance == Provenance::constant && !tensor.is_result &&
           tensor.fingerprint->mask_count == tensor.count;
  };
  if (is_mask_value(a) && is_mask_value(b)) distance.absolute = 0;
  return distance;
}

bool is_distinctive(const Tensor& tensor) {
  return tensor.fingerprint != nullptr && tensor.fingerprint->min != tensor.fingerprint->max;
}

NeighbourIndex::Entry NeighbourIndex::entry_for(const Graph& graph, Index tensor) const {
  const Fingerprint& fingerprint = *graph.tensors[tensor].fingerprint;
  const Node& node = graph.node_of(tensor);
  Entry entry{.kind = combine_keys(combine_keys(fingerprint.count, node.round),
                                   group_of_ == nullptr ? 0 : group_of_(node)),
              .norm = norm_of(fingerprint),
              .progress = node.progress,
              .tensor = tensor,
              .dtype = graph.tensors[tensor].dtype};
  for (size_t i = 0; i < entry.projections.size(); ++i) {
    constexpr double kLargest = 1e18;  // Its square is still a float.
    const double projection = fingerprint.sketch[i];
    const bool counts =
        fingerprint.is_whole() ? is_ordinary(fingerprint, projection) : std::isfinite(projection);
    entry.projections[i] =
        counts ? static_cast<float>(std::clamp(projection, -kLargest, kLargest)) : 0;
  }
  return entry;
}

bool NeighbourIndex::before(const Entry& a, const Entry& b) {
  return std::tie(a.kind, a.projections[0], a.progress, a.tensor) <
         std::tie(b.kind, b.projections[0], b.progress, b.tensor);
}

NeighbourIndex::NeighbourIndex(const Graph& graph, const std::vector<Index>& members,
                               GroupOf group_of)
    : graph_(graph), group_of_(group_of) {
  for (const Index member : members) {
    if (has_sketch(graph.tensors[member])) entries_.push_back(entry_for(graph, member));
  }
  std::sort(entries_.begin(), entries_.end(), before);
}

std::vector<Neighbour> NeighbourIndex::near(const Graph& other, Index tensor) const {
  const Tensor& sought = other.tensors[tensor];
  if (!has_sketch(sought) || entries_.empty()) return {};
  const Entry key = entry_for(other, tensor);
  const ptrdiff_t middle =
      std::lower_bound(entries_.begin(), entries_.end(), key, before) - entries_.begin();
  const ptrdiff_t end = std::min(middle + kSearchRadius, std::ssize(entries_));
  std::vector<std::tuple<double, float, Index>> found;
  for (ptrdiff_t at = std::max<ptrdiff_t>(middle - kSearchRadius, 0); at < end; ++at) {
    const Entry& entry = entries_[at];
    if (entry.kind != key.kind || std::abs(entry.norm - key.norm) > key.norm / 2) continue;
    float squares = 0;
    for (size_t i = 0; i < key.projections.size(); ++i) {
      const float gap = entry.projections[i] - key.projections[i];
      squares += gap * gap;
    }
    const double tolerance = closeness_tolerance(key.dtype, entry.dtype, sought.count);
    if (std::sqrt(squares) > tolerance * std::max(entry.norm, key.norm)) continue;
    const Distance distance = measure(sought.numbers(), graph_.tensors[entry.tensor].numbers());
    if (distance.within(tolerance)) {
      found.emplace_back(distance.relative(), std::abs(entry.progress - key.progress),
                         entry.tensor);
    }
  }
  std::sort(found.begin(), found.end());
  std::vector<Neighbour> neighbours;
  neighbours.reserve(found.size());
  for (const auto& [relative, offset, index] : found) neighbours.push_back({index, relative});
  return neighbours;
}

}  // namespace numtrace
