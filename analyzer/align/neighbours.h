#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "analyzer/graph/graph.h"

namespace numtrace {

bool are_close(const Tensor& a, const Tensor& b);

// For two tensors that were read, and that stand for each other.
Distance measure_pair(const Tensor& a, const Tensor& b);

// Zeros and ones are everywhere, so their likeness says nothing about what they are.
bool is_distinctive(const Tensor& tensor);

struct Neighbour {
  Index tensor = kNone;
  double relative = 0;
};

// Finds the tensors close to one of the other run without looking at them all.
class NeighbourIndex {
 public:
  // Only tensors of nodes with the same group are neighbours.
  using GroupOf = uint64_t (*)(const Node&);

  NeighbourIndex(const Graph& graph, const std::vector<Index>& members, GroupOf group_of = nullptr);

  // Nearest first; of equally near ones, those at the same place in the run first.
  [[nodiscard]] std::vector<Neighbour> near(const Graph& other, Index tensor) const;

 private:
  // It holds enough to rule most tensors out without fetching their fingerprints.
  struct Entry {
    uint64_t kind;  // Its size, round and group.
    double norm;
    std::array<float, 8> projections;  // Close tensors have close projections.
    float progress;                    // How far through its round it is.
    Index tensor;
    DType dtype;
  };
  [[nodiscard]] Entry entry_for(const Graph& graph, Index tensor) const;
  static bool before(const Entry& a, const Entry& b);

  const Graph& graph_;
  GroupOf group_of_;
  std::vector<Entry> entries_;
};

}  // namespace numtrace
