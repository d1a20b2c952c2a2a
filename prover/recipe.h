#pragma once

#include <string>
#include <vector>

#include "analyzer/result.h"
#include "prover/transfer.h"

namespace numtrace {

// How repro.py replays one run's share of a region.
struct Recipe {
  Endpoint result;
  std::string obstacle;  // Why it cannot be replayed, to follow "its region"; empty if it can.
  bool generated = false;
  size_t calls = 0;
  std::string json;
  std::vector<Endpoint> data;
};

// Where repro.py finds one of a recipe's `data`.
std::string data_file(size_t side, size_t index);

Recipe recipe_for(const Graph& graph, const RegionSide& region, size_t side);

bool is_member(const RegionSide& region, OpId op);

}  // namespace numtrace
