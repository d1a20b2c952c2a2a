#include "analyzer/attribute/noise.h"

#include <algorithm>

#include "analyzer/tolerances.h"

namespace numtrace {

void Noise::observe(const PairRow& row) {
  // Just under its limit in this pair of runs, it may be just over in the next.
  const bool is_notable = row.blamed || row.error > tolerance::kNotableNoise * row.allowed_error;
  if (row.identical || !is_notable) return;
  double& largest = largest_[site_of(row.place)];
  largest = std::max(largest, row.error);
}

double Noise::at(const Place& place) const {
  const auto found = largest_.find(site_of(place));
  return found == largest_.end() ? 0 : found->second;
}

}  // namespace numtrace
