#pragma once

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "analyzer/align/alignment.h"
#include "analyzer/error_pattern.h"
#include "analyzer/models/allowance.h"
#include "analyzer/row_distance.h"

namespace numtrace {

enum class Outcome : uint8_t {
  explained,
  flipped,          // Only flipped decisions explain it.
  magnified,        // Rounding explains it, and has grown too large to call the tensors a match.
  grown_cast,       // The same, where the rounding is that of a cast in one run.
  unjudged,         // Only an unlimited allowance admits it.
  other_arguments,  // The operators were called differently, and it shows.
  excessive,
};

// A pair, held against what its inputs allow.
struct Check {
  const Pair* pair = nullptr;
  Distance measured;
  RowDistance rows;
  Allowance allowance;
  float row_allowance = HUGE_VALF;         // The relative error at which a typical row would fail.
  ErrorShape shape = ErrorShape::unknown;  // Of an error that only rows showed to be excessive.
  Outcome outcome = Outcome::explained;
  bool is_replaced = false;  // B went on with A's tensor.
  Both<LoneCast> casts;
  float input_error = 0;  // The largest of the pairs that it is made from.
  double estimate = 0;    // The absolute error that the models expect, without margins.

  [[nodiscard]] Index tensor(size_t side) const { return pair->tensor(side); }
  [[nodiscard]] bool has_failed() const { return outcome != Outcome::explained; }
  // Relative, and infinite for an unlimited allowance.
  [[nodiscard]] double allowed_error() const {
    const Finite* limits = std::get_if<Finite>(&allowance);
    if (limits == nullptr) return HUGE_VAL;
    return measured.norm > 0 ? std::min<double>(limits->with_flips / measured.norm, row_allowance)
                             : 0;
  }
};

// All that the judge has to say of one window.
struct Checks {
  Graphs graphs;
  Alignment alignment;
  std::vector<Check> all;
  Both<std::vector<Index>> check_of;
  // By node of a collective: the absolute error that it takes to the other ranks.
  Both<std::unordered_map<Index, double>> sent;

  [[nodiscard]] const Check* at(size_t side, Index tensor) const {
    return check_of[side][tensor] == kNone ? nullptr : &all[check_of[side][tensor]];
  }
  [[nodiscard]] const Tensor& tensor(const Check& check, size_t side) const {
    return graphs[side]->tensors[check.tensor(side)];
  }
  [[nodiscard]] const Node& node(const Check& check, size_t side) const {
    return graphs[side]->node_of(check.tensor(side));
  }
  // Whether the pair is the outputs of two matched operators.
  [[nodiscard]] bool is_of_partners(const Pair& pair) const {
    const Tensor& a = graphs[0]->tensors[pair.tensor(0)];
    return a.is_output && alignment.partners[0][a.node] == graphs[1]->tensors[pair.tensor(1)].node;
  }
};

}  // namespace numtrace
