#pragma once

#include <cstdint>
#include <vector>

#include "analyzer/distance.h"
#include "analyzer/load/graph.h"

namespace numtrace {

// The relative distance up to which two tensors are probably the same thing. Unrelated ones are
// about 1.4 apart, but a few numbers easily come close by chance.
double closeness_tolerance(const Tensor& a, const Tensor& b);

bool are_close(const Tensor& a, const Tensor& b);

// Zeros and ones are everywhere, so their likeness says nothing about what they are.
bool is_distinctive(const Tensor& tensor);

struct Neighbour {
  Index tensor = kNone;
  double relative = 0;
};

// Finds the tensors close to one of the other run without looking at them all.
class NeighbourIndex {
 public:
  NeighbourIndex(const Graph& graph, const std::vector<Index>& members);

  // Nearest first; of equally near ones, those at the same place in the run first.
  [[nodiscard]] std::vector<Neighbour> near(const Graph& other, Index tensor) const;

 private:
  struct Entry {
    uint64_t count;
    uint32_t step;
    double projection;  // Close tensors have close projections.
    float progress;     // How far through the window it is.
    Index tensor;
  };
  static Entry entry_for(const Graph& graph, Index tensor);
  static bool before(const Entry& a, const Entry& b);

  const Graph& graph_;
  std::vector<Entry> entries_;
};

}  // namespace numtrace
