#include "analyzer/align/neighbours.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace numtrace {
namespace {

constexpr ptrdiff_t kSearchRadius = 48;
constexpr uint64_t kFewElements = 8;

}  // namespace

double closeness_tolerance(const Tensor& a, const Tensor& b) {
  const double roundoff = std::max(unit_roundoff(a.dtype), unit_roundoff(b.dtype));
  if (is_floating(a.dtype) != is_floating(b.dtype)) return -1;
  if (roundoff == 0) return 0;
  return a.count > kFewElements ? 0.25 : std::clamp(8 * roundoff, 1e-3, 0.25);
}

bool are_close(const Tensor& a, const Tensor& b) {
  return a.print != nullptr && b.print != nullptr && a.count == b.count &&
         measure(a, b).within(closeness_tolerance(a, b));
}

bool is_distinctive(const Tensor& tensor) {
  return tensor.print != nullptr && tensor.print->min != tensor.print->max;
}

NeighbourIndex::Entry NeighbourIndex::entry_for(const Graph& graph, Index tensor) {
  const Fingerprint& print = *graph.tensors[tensor].print;
  return {.count = print.count,
          .step = graph.node_of(tensor).op->step,
          .projection = std::isfinite(print.sketch[0]) ? print.sketch[0] : 0,
          .progress = static_cast<float>(tensor) / static_cast<float>(graph.tensors.size()),
          .tensor = tensor};
}

bool NeighbourIndex::before(const Entry& a, const Entry& b) {
  return std::tie(a.count, a.step, a.projection, a.progress) <
         std::tie(b.count, b.step, b.projection, b.progress);
}

NeighbourIndex::NeighbourIndex(const Graph& graph, const std::vector<Index>& members)
    : graph_(graph) {
  for (const Index member : members) {
    if (graph.tensors[member].print != nullptr) entries_.push_back(entry_for(graph, member));
  }
  std::sort(entries_.begin(), entries_.end(), before);
}

std::vector<Neighbour> NeighbourIndex::near(const Graph& other, Index tensor) const {
  const Tensor& sought = other.tensors[tensor];
  if (sought.print == nullptr || entries_.empty()) return {};
  const Entry key = entry_for(other, tensor);
  const ptrdiff_t middle =
      std::lower_bound(entries_.begin(), entries_.end(), key, before) - entries_.begin();
  const ptrdiff_t end = std::min(middle + kSearchRadius, std::ssize(entries_));
  const double norm = norm_of(*sought.print);
  std::vector<std::tuple<double, float, Index>> found;
  for (ptrdiff_t at = std::max<ptrdiff_t>(middle - kSearchRadius, 0); at < end; ++at) {
    const Entry& entry = entries_[at];
    if (entry.count != key.count || entry.step != key.step) continue;
    const Tensor& candidate = graph_.tensors[entry.tensor];
    if (std::abs(norm_of(*candidate.print) - norm) > norm / 2) continue;
    const Distance distance = measure(sought, candidate);
    if (distance.within(closeness_tolerance(sought, candidate))) {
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
