#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "analyzer/align/alignment.h"
#include "analyzer/judge/allowance.h"
#include "analyzer/judge/models.h"

namespace numtrace {

// The relative error left in each storage by earlier windows.
using CarriedErrors = std::unordered_map<uint64_t, double>;

// The precision at which the node multiplies float32 matrices: "ieee", "tf32" or "bf16".
std::string_view product_precision(const Graph& graph, const Node& node);

// Carries error through one run's data flow. The caller visits tensors in order, asks what is
// expected of each, and stores in `error` what it then knows.
class Propagation {
 public:
  Propagation(const Graphs& graphs, const Alignment& alignment, size_t side,
              CarriedErrors& carried);

  std::vector<Error> error;

  Error expect_input(Index input);
  Error expect_output(const Node& node, Index output);
  // The node's largest relative input error.
  [[nodiscard]] double input_error(const Node& node) const;
  // Replaces the carried errors with this window's.
  void carry_over();

 private:
  [[nodiscard]] double norm(Index tensor) const;
  [[nodiscard]] Error from_writer(Index input, Index writer) const;
  [[nodiscard]] Error inherited_flags(Index output) const;
  [[nodiscard]] Error unread_output(const Node& node, Index output) const;
  [[nodiscard]] double operand_rounding(const Node& node, Index input) const;
  [[nodiscard]] double flips_passed_on(const Situation& situation);

  const Graph& graph_;
  const Graph& other_;
  const Alignment& alignment_;
  size_t side_;
  CarriedErrors& carried_;
  CarriedErrors still_used_;
  std::vector<Operand> operands_;
};

}  // namespace numtrace
