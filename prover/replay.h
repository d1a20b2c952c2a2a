#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/result.h"
#include "prover/transfer.h"

namespace numtrace {

// Why repro.py cannot replay a region.
enum class Obstacle : uint8_t { generated_code, foreign_code, random_numbers, computes_nothing };

// How repro.py replays one run's share of a region.
struct Replay {
  TensorRef result;
  std::optional<Obstacle> obstacle;
  bool generated = false;
  size_t calls = 0;
  std::string json;
  std::vector<TensorRef> data;
};

// Where repro.py finds one of a replay's `data`.
std::string data_file(size_t side, size_t index);

Replay replay_of(const Graph& graph, const RegionSide& region, size_t side);

bool is_member(const RegionSide& region, OpId op);

}  // namespace numtrace
